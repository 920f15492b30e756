"""Dated rows that only arithmetic tells from records: a statement's own balances, and split payments."""

import random
from datetime import date, timedelta
from random import Random

import polars as pl
import pytest

from pipeline_assets.readers import encoding
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.sheets import SET_ASIDE, ReadOptions
from pipeline_assets.readers.totals.disguised import rows_like_a_total


def fates(tmp_path, header, rows, not_totals=()):
    """For each row: `r` a record, `a` set aside, `?` in doubt."""
    path = tmp_path / "a.csv"
    path.write_text("\n".join([header, *(row.replace("@", "2025-03-01") for row in rows)]), encoding="utf-8")
    sheet = next(read_sheets(path, options=ReadOptions(not_totals=not_totals)))
    problems = (problem for batch in sheet.batches for problem in batch["problem"])
    return "".join("r" if not problem else "a" if problem.startswith(SET_ASIDE) else "?" for problem in problems)


SIGNED = ["@;Algsaldo;1000,25", "@;Rent;-120,00", "@;Sale;300,10", "@;Käive;180,10", "@;Lõppsaldo;1180,35"]
SIDED = ["@;Sākuma atlikums;50.25;K", "@;Rent;120.00;D", "@;Sale;30.10;K", "@;Fuel;9.99;D"]
SIDED += ["@;Apgrozījums;129.99;D", "@;Apgrozījums;30.10;K", "@;Beigu atlikums;49.64;D"]
TWO_COLUMNS = [
    "@;Pradžia;;1000.25",
    "@;Rent;120.00;",
    "@;Sale;;300.10",
    "@;Apyvarta;120.00;300.10",
    "@;Pabaiga;;1180.35",
]


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("day;text;amount", SIGNED, "arraa"),
        ("day;text;amount", [*SIGNED, "@;Algsaldo;120", "@;Lõppsaldo;120"], "arraaaa"),
        (
            ";day;text;amount",
            [
                *("Bank;;;", ";@;Paid;537,25", "Total for Bank;;;537,25"),
                *("Owed;;;", ";@;Billed;537,25", ";@;Paid;-537,25", "Total for Owed;;;0,00"),
                *("Fees;;;", ";@;Billed;537,25", "Total for Fees;;;537,25"),
            ],
            "araarraara",
        ),
        ("day;text;amount", SIGNED[::-1], "aarra"),
        ("day;text;amount", [SIGNED[0], *SIGNED[3:], *SIGNED[1:3]], "aaarr"),
        ("day;text;amount;side", SIDED, "arrraaa"),
        ("day;text;amount;side", SIDED * 2, "arrraaa" * 2),
        ("day;text;out;in", TWO_COLUMNS, "arraa"),
        ("day;text;amount", [*SIGNED[:3], SIGNED[4]], "?rr?"),
        ("day;text;amount", ["@;Start;1000", "@;Rent;-100", "@;Sale;300", "@;Moved;200", "@;Left;1200"], "?rr??"),
        ("day;text;amount", ["@;tea;4", "@;bun;2", "@;jam;2", "@;rye;4", "@;pie;8"], "rrrrr"),
    ],
)
def test_a_statement_s_own_rows(tmp_path, header, rows, expected):
    assert fates(tmp_path, header, rows) == expected


PARTS = ["@;Market;Food;-60", "@;Market;Home;-40"]
OTHER = ["@;Garage;Fuel;-25"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([*OTHER, "@;Market;--Split--;-100", *PARTS], "rarr"),
        ([*OTHER, "@;Market;;-100", *PARTS], "r?rr"),
        ([*OTHER, "@;Market;;-100", *PARTS] * 2, "rarr" * 2),
        ([*OTHER, "@;Market;Split;-100", ";;Food;-60", ";;Home;-40"], "rraa"),
        (["@;Ana;;4", "@;Bo;;3", "@;Bo;Roof;2", "@;Bo;Wall;1"], "rrrr"),
        ([*OTHER, "@;Market;;-101", *PARTS], "rrrr"),
        ([*OTHER, "@;Market;Wine;-100", *PARTS], "rrrr"),
    ],
)
def test_a_split_payment(tmp_path, rows, expected):
    assert fates(tmp_path, "day;payee;category;amount", rows) == expected


@pytest.mark.parametrize("dearest", [12, 150])
def test_ordinary_sales_lose_no_row_to_chance(tmp_path, dearest):
    chance, found = Random(1), ""
    for _ in range(300):
        rows = [f"@;buyer {n};{300 * chance.randint(4, dearest)}" for n in range(chance.randint(5, 8))]
        found += fates(tmp_path, "day;buyer;amount", rows)
    assert set(found) == {"r"}


@pytest.mark.parametrize("signs", [[1], [-1, -1, 1]])
def test_ordinary_rows_do_not_pass_for_totals(signs):
    chance = random.Random(1)
    for size in [4, 6, 30] * 150:
        amounts = [str(chance.choice(signs) * round(chance.lognormvariate(3, 1.2))) for _ in range(size)]
        records = pl.DataFrame({"c0": [f"Payee {chr(65 + n)}" for n in range(size)], "c1": amounts})
        assert not rows_like_a_total(records, records.columns), amounts


def test_a_total_with_a_label_of_its_own_below_the_known_ones_is_in_doubt(tmp_path):
    week = ["@,Stall,121.35", "@,Stall,98.10", "@,Stall,143.20", "@,Stall,79.45"]
    rows = [*week, "@,Week total,442.10", *week[:3], "@,Wk 2 takings,362.65"]
    assert fates(tmp_path, "day,text,amount", rows) == "rrrrarrr?"


def test_a_lone_row_under_the_header_s_repeat_is_a_record(tmp_path):
    header = "Shop,Day,Activity,Total payable"
    rows = ["Taco,@,Delivery,41.89", "Taco,@,Delivery,12.10", "Taco,@,Delivery,7.35", header, "Taco,,Tablet fee,-25.00"]
    assert fates(tmp_path, header, rows) == "rrrar"


def days_with_sums(days, sum_row, is_on_top=False):
    """Three sales a day, with the row that adds them up. Gives their fates too."""
    random, rows = Random(1), []
    for day in range(days):
        cents, when = [random.randint(500, 9000) for _ in range(3)], date(2020, 1, 1) + timedelta(day)
        sales = [f"{when},Ana,{item},{amount / 100}" for item, amount in zip(["Tea", "Rye", "Bun"], cents, strict=True)]
        rows += [*sales, f"{sum_row.replace('@', str(when))},{sum(cents) / 100}"][:: -1 if is_on_top else 1]
    return rows, ("arrr" if is_on_top else "rrra") * days


@pytest.mark.parametrize("block_bytes", [20_000, 4 << 20])
@pytest.mark.parametrize(
    ("sum_row", "is_on_top"), [(",,", False), ("@,Ana,", False), ("@,Ana,", True), ("@,Ana,Split", True)]
)
def test_subtotals_are_found_across_a_long_file(tmp_path, monkeypatch, sum_row, is_on_top, block_bytes):
    monkeypatch.setattr(encoding, "BLOCK_BYTES", block_bytes)
    rows, expected = days_with_sums(1_300, sum_row, is_on_top)
    assert fates(tmp_path, "day,who,item,amount", rows) == expected


@pytest.mark.parametrize("sum_row", [",,", "@,Ana,"])
def test_a_stale_subtotal_or_a_day_without_one_hides_no_other(tmp_path, sum_row):
    rows, expected = days_with_sums(6, sum_row)
    rows[5] = rows[5].replace(",Rye,", ",Rye,1")
    assert fates(tmp_path, "day,who,item,amount", rows[:-1]) == expected[:-1]


def test_a_few_hours_that_add_up_others_by_chance_are_not_set_aside_unseen(tmp_path):
    hours = ["Paint,4", "Paint,4", ",8", "Tile,5", "Paint,3", ",8", "Tile,6", "Tile,7", "Paint,2"]
    assert fates(tmp_path, "day,who,task,hours", [f"@,Ana,{row}" for row in hours]) == "rr?rr?rrr"


def test_a_footnote_needs_no_blank_line_above_it(tmp_path):
    note = "Note: these figures may include people who were counted in two states;;"
    assert fates(tmp_path, "state;men;women", ["Ohio;5;7", "Utah;3;1", "Iowa;;", note]) == "rrra"
