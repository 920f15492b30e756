import random
from datetime import datetime, timedelta

import pytest

from pipeline_assets.engine.graph import graph_of
from pipeline_assets.orchestration.inspection.description import describe
from pipeline_assets.staging import raw_batches, typed_store
from pipeline_assets.storage.snapshots import open_read_only
from pipeline_assets_tests.site import REGISTER, SCADA


@pytest.mark.parametrize("sizes", [[6, 6], [5, 0, 1, 13], [20], [1] * 7])
@pytest.mark.long
def test_batches_are_full_and_keep_every_record_in_order(site, monkeypatch, sizes):
    monkeypatch.setattr(raw_batches, "ROW_GROUP", 1)
    monkeypatch.setattr(raw_batches, "FULL_FILE", 6)
    site.drop("wind/turbines/t.csv", REGISTER)
    expected, seen, make = [], [], raw_batches.RawBatch.__init__
    for day, size in enumerate(sizes, 1):
        # Every third reading has a bad wind speed, so faults fall on both sides of each cut.
        lines = (f"T1,2024-01-{day:02}T{n:02}:00Z,{n},{'x' if n % 3 == 0 else 9}\n" for n in range(size))
        site.drop(f"wind/scada/{day}.csv", SCADA + "".join(lines))
        expected += [(f"wind/scada/{day}.csv", n + 2, n) for n in range(size)]

    def make_and_note(batch, parts):
        make(batch, parts)
        seen.append(len(batch))

    monkeypatch.setattr(raw_batches.RawBatch, "__init__", make_and_note)
    site.build("wind")
    assert site.rows("select source_file, source_line, power_output_kw from stg_scada order by all") == expected
    assert site.rows(
        "select source_file, source_line, split_part(source_text, ',', 3)::int from err_scada order by all"
    ) == [row for row in expected if row[2] % 3 == 0]
    _register, *full, last = seen
    assert (set(full) <= {6}, sum(full) + last) == (True, sum(sizes))


def test_stored_numbers_keep_every_digit_in_a_full_row_group(site):
    chance, start = random.Random(1), datetime(2022, 1, 1)
    powers = [chance.uniform(0, 2000) for _ in range(raw_batches.ROW_GROUP + 9)]
    lines = (f"T1,{start + timedelta(minutes=n)},{power!r},\n" for n, power in enumerate(powers))
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + "".join(lines)))
    assert site.column("select power_output_kw from stg_scada order by timestamp") == powers


def test_a_broken_line_is_rejected_where_no_column_has_a_rule(site):
    site.declare('Feed("notes", "Notes.", columns=[Text("who"), Text("what")])')
    site.load("shop/notes", ("a.csv", "who,what\nAna,tea\nBo,rye\nCy,jam,egg\n"))
    assert site.rows("select source_line, reason from err_notes") == [(4, "the line has 3 fields: expected 2")]


def test_a_feed_of_many_columns_is_staged_and_described(site):
    names = [f"sensor_{number}" for number in range(120)]
    site.declare(f'Feed("wide", "Wide.", columns=[Whole(name) for name in {names}])')
    lines = [names, range(120), ["x", *range(119)]]
    site.load("shop/wide", ("a.csv", "".join(",".join(map(str, line)) + "\n" for line in lines)))
    assert site.rows("select sum(sensor_0), sum(sensor_119), (select count(*) from err_wide) from stg_wide") == [
        (0, 237, 1)
    ]
    with open_read_only(site.context(), print) as warehouse:
        assert list(describe(warehouse, graph_of(site.context())["raw_wide"]).preview[0]) == names[:50]


def test_files_that_are_read_in_groups_give_every_record(site, monkeypatch):
    monkeypatch.setattr(typed_store, "FILES_IN_A_GROUP", 1)
    site.declare('Feed("sales", "Sales.", columns=[Day("date"), Whole("amount")], day="date")')
    lines = ["2025-03-09,1\n2025-03-01,2", ",4\n2025-03-02,8", "2025-03-05,16"]
    site.load("shop/sales", *((f"{at}.csv", f"date,amount\n{text}\n") for at, text in enumerate(lines)))
    assert site.rows("select sum(amount), count(date) from stg_sales") == [(31, 4)]
    assert site.value("select sum(amount) from stg_sales where date between '2025-03-02' and '2025-03-05'") == 24
