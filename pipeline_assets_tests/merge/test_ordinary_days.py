"""An owner who is asked about ordinary days stops reading. `DAYS=365` tries a year."""

import os
from datetime import date, datetime, timedelta
from random import Random

import pytest

from pipeline_assets import Books
from pipeline_assets.engine.build import build
from pipeline_assets.engine.outcomes import Request
from pipeline_assets_tests.site import BATCHES, HONEY, MILL, REGISTER, SCADA

DAYS = int(os.environ.get("DAYS", 16))


def mill_day(chance, day):
    times = (datetime(day.year, day.month, day.day, 7) + timedelta(minutes=9 * n) for n in range(chance.randint(8, 30)))
    farmers = (f"Farmer {chance.randrange(40)}" for _ in iter(int, 1))
    return {
        "": [[n, next(farmers), chance.randint(5, 30) * 50, 14, "A", 90000, day, at] for n, at in enumerate(times, 1)]
    }


def textile_day(chance, day):
    batches = ((f"L2-{day:%Y%m%d}-{n:03}", f"{day}T{n:02}:00") for n in range(1, chance.randint(9, 23)))
    return {
        "": [
            [name, 2, "polyester", "PMS-1", chance.randint(70, 90), 60, 4, 1.2, "pass", "OP-1", at]
            for name, at in batches
        ]
    }


def wind_day(chance, day):
    hours = ((turbine, f"{day}T{hour:02}:00Z") for hour in range(24) for turbine in ("T1", "SN-2"))
    return {"": [[turbine, at, chance.choice([0, 0, 500, 1900]), chance.randint(2, 12)] for turbine, at in hours]}


def honey_day(chance, day):
    def harvest(name):
        weight = chance.randint(4, 12)
        return [name, day, weight, "A", weight * 300]

    points = ("buzi", "dondo", "marromeu")
    return {p: [harvest(f"{p} {n}") for n in chance.sample(range(30), chance.randint(5, 9))] for p in points}


FEEDS = {
    "mill/mill1": ("mill1_daily", MILL, mill_day, 2),
    "textile/batches": ("batch_data", BATCHES, textile_day, 4),
    "wind/scada": ("scada", SCADA, wind_day, 2),
    "honey/harvest-data": ("harvests", HONEY, honey_day, 2),
}


@pytest.mark.parametrize("folder", FEEDS)
@pytest.mark.long
def test_daily_files_with_the_usual_corrections_raise_no_question(site, folder):
    (suffix, header, rows_of, figure), chance = FEEDS[folder], Random(1)
    books, corrections, mistakes = {}, {}, ["saved again", "corrected", "patch", "deleted", "added", "typo"]

    def save(name, rows):
        site.drop(f"{folder}/{name}.csv", header + "".join(",".join(map(str, row)) + "\n" for row in rows))

    site.drop("wind/turbines/t.csv", REGISTER)
    for number in range(DAYS):
        day = date(2025, 1, 1) + timedelta(number)
        for point, rows in rows_of(chance, day).items():
            books[name := f"{point or 'day'}-{day}"], first = rows, [list(row) for row in rows]
            at, mistake = chance.randrange(1, len(rows) - 1), mistakes[len(corrections) % len(mistakes)]
            if number % 2 and point in ("", "buzi"):
                first[at][figure] = "x" if mistake == "typo" else first[at][figure] + 1
                if mistake == "deleted":
                    del rows[at]
                elif mistake == "added":
                    del first[at]
                suffixed = name if mistake in ("saved again", "typo") else f"{name}-corrected"
                corrections[suffixed] = [rows[at]] if mistake == "patch" else rows
            save(name, first)
    steps = Request(["raw_turbines", "stg_turbines", f"raw_{suffix}", f"stg_{suffix}"])
    build(site.context(folder.split("/")[0]), steps)
    for name, rows in corrections.items():
        save(name, rows)
    build(site.context(), steps)
    column = header.split(",")[figure]
    true = [row[figure] for rows in books.values() for row in rows]
    assert site.messages("no_open_questions") == []
    assert site.rows(f"select count(*), sum({column}) from stg_{suffix}") == [(len(true), sum(true))]


def shop_files(chance, days):
    """A till's export of each day, with few products at fixed prices."""
    for day in days:
        sales = ((chance.randrange(9), chance.randint(1, 3)) for _ in range(chance.randint(3, 25)))
        rows = [[f"{day:%d/%m/%Y}", f"Item {item}", count, count * (item + 2)] for item, count in sales]
        yield f"sales-{day}.csv", "Date,Product,Qty,Amount", rows, sum(row[3] for row in rows)


def bank_files(chance, days):
    """Every few days, a download of the last ten, newest first."""
    lines, balance, counted = [], 5000, 0
    for number, day in enumerate(days, 1):
        for amount in chance.choices([-350, -20, -20, 45, 400], k=chance.randint(1, 4)):
            lines.append([day, f"Payee {abs(amount)}", amount, balance := balance + amount])
        if number % 3 == 0 or day == days[-1]:
            rows = [[f"{line[0]:%d/%m/%Y}", *line[1:]] for line in reversed(lines) if (day - line[0]).days < 10]
            yield f"sales ({number}).csv", "Date,Description,Amount,Balance", rows, balance - 5000 - counted
            counted = balance - 5000


@pytest.mark.long
@pytest.mark.parametrize("files", [shop_files, bank_files])
def test_a_year_of_a_business_that_new_made_raises_no_question(site, files):
    total, site.business = 0, "shop"
    for name, header, rows, added in files(Random(1), [date(2025, 1, 20) + timedelta(n) for n in range(365)]):
        content = "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"
        if not site.home.businesses.exists():
            Books.new(site.root, "shop", [site.write("sales.csv", content)])
        site.drop(f"shop/sales/{name}", content)
        total += added
    site.build()
    assert (site.held(), site.rows("from err_sales"), site.value("select sum(amount) from stg_sales")) == (
        [],
        [],
        total,
    )
