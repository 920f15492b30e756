"""Synthetic fixes and names, for timing what they add."""

import csv
from itertools import islice
from random import Random

from benchmarks.data import Writer
from pipeline_assets.decisions.fixes import FIXES, Fix
from pipeline_assets.home import Home

_SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstvz" for vowel in "aeiou"]


def fixes(writer: Writer, count: int) -> None:
    """Of the amounts of rows that are spread over all of the shop's files, as `pipeline fix` would note them."""
    files, made = sorted((writer.materials / "shop" / "sales").glob("*.csv")), []
    for path in files:
        with path.open(encoding="utf-8") as file:
            for line, row in enumerate(islice(csv.DictReader(file), -(-count // len(files))), 2):
                row["amount"] = row["amount"].rstrip("0").rstrip(".")
                known_by = {name: row[name] for name in (("receipt", "amount") if "receipt" in row else row)}
                made.append(Fix(f"shop/sales/{path.name}", line, known_by, "benchmark", "2025-01-01", {"amount": "1"}))
    FIXES.edit(Home(writer.materials.parent), lambda _: made[:count])


def beekeepers(writer: Writer, count: int) -> None:
    chance, names = Random(count), set()
    given = ["".join(chance.choices(_SYLLABLES, k=chance.randint(2, 3))).title() for _ in range(1_500)]
    while len(names) < count:
        names.add(f"{chance.choice(given[:500])} {chance.choice(given[500:])}")
    path = writer.materials / "honey" / "harvest-data" / "all.csv"
    path.parent.mkdir(parents=True)
    lines = "".join(f"{name},2024-03-15,4,A,900\n" for name in sorted(names))
    path.write_text(f"beekeeper,date,kg,grade,price\n{lines}", encoding="utf-8")
