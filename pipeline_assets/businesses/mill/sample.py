"""Two synthetic weeks at both mills, with one corrected day."""

import json
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from random import Random
from typing import Any

from .business import MILL2_HEADERS

FIRST_DAY = date(2025, 1, 6)
FARMERS = [
    f"{title} {name}"
    for title, names in [("U", "Aung Ba Hla Kyaw Myint Soe Tin Win"), ("Daw", "Aye Khin Mya Nu San Than Yi")]
    for first in names.split()
    for name in (first, f"{first} Maung" if title == "U" else f"{first} Kyi")
] + ["ဦးဘသန်း", "ဒေါ်မြရီ", "ဦးကျော်စိုး", "ဒေါ်ခင်လှ"]
KYAT_PER_KG = {"A": 820, "B": 740, "C": 630}
QUALITIES = {"A": "premium", "B": "standard", "C": "low"}


def files() -> Iterator[tuple[str, str]]:
    random = Random(1)
    for number in range(1, 15):
        day = FIRST_DAY + timedelta(number - 1)
        first = _deliveries(random, day, random.randint(36, 44))
        second = _deliveries(random, day, random.randint(26, 32))
        if number == 3:
            corrected = _csv(first)
            first[4]["paddy_weight_kg"] *= 10  # The slips that the correction mends.
            first[9]["price_mmk"] = "l20000"
        if number == 9:
            first[2]["moisture_pct"], first[7]["paddy_weight_kg"] = 145, "12x0"
        for advance in random.sample(second, 2):
            advance |= {"paddy_weight_kg": None, "moisture_pct": None, "grade": None}
            advance["price_mmk"] = 50_000 * random.randint(2, 10)
        yield f"mill1/mill1-day{number}.csv", _csv(first)
        yield f"mill2/mill2-day{number}.json", _json(second)
    yield "mill1/mill1-day3-corrected.csv", corrected


def _deliveries(random: Random, day: date, count: int) -> list[dict[str, Any]]:
    deliveries = []
    for record_id, minute in enumerate(sorted(random.sample(range(600), count)), 1):
        weight, moisture = round(random.uniform(300, 2200), 1), round(random.uniform(12, 21), 1)
        grade = "A" if moisture < 15 else "B" if moisture < 19 else "C"
        values = record_id, random.choice(FARMERS), weight, moisture, grade, int(round(weight * KYAT_PER_KG[grade], -2))
        at = datetime.combine(day, time(7)) + timedelta(minutes=minute)
        deliveries.append(dict(zip(MILL2_HEADERS, (*values, str(day), at.isoformat()), strict=True)))
    return deliveries


def _csv(records: list[dict[str, Any]]) -> str:
    return "".join(",".join(map(str, line)) + "\n" for line in [MILL2_HEADERS, *(r.values() for r in records)])


def _json(records: list[dict[str, Any]]) -> str:
    renamed = ({MILL2_HEADERS[name]: QUALITIES.get(value, value) for name, value in r.items()} for r in records)
    return "[\n" + ",\n".join(json.dumps(record, ensure_ascii=False) for record in renamed) + "\n]\n"
