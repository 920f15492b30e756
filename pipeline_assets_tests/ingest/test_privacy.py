import io
import json
import sqlite3
from contextlib import closing

import polars as pl
import pytest
import xlsxwriter

from pipeline_assets.errors import UsageError
from pipeline_assets_tests.listener import listening
from pipeline_assets_tests.readers.support import page, workbook
from pipeline_assets_tests.site import CHANGES, REGISTER, SCADA, STOPS, hourly

PLANTED = "zzyzx"
IDS = "select technician_id from stg_maintenance order by start_time"


def plant_names(site):
    stops = [
        "T1,2024-01-01 01:00,2024-01-01 02:00,scheduled,Lars Zzyzx,with Mette Zzyzxa",
        "T1,2024-01-01 03:00,scheduled,Ole Zzyzxb,a cell left out",
        "T1,2024-01-01 04:00,Ole Zzyzxc,scheduled,,",
        "T1,2024-01-01 05:00,,Ida Zzyzxd,,",
        "Ida Zzyzxe,2024-01-01 06:00,,scheduled,T1,",
        'T1,2024-01-01 07:00,,scheduled,"Bo Zzyzxf,a stray quote',
        "and Bo Zzyzxg went on,,,,,",
        "T1,2024-01-01 08:00,2024-01-01 09:00,scheduled,Al Zzyzxh,",
        "T1,2024-01-01 08:00,2024-01-01 10:00,scheduled,Al Zzyzxi,",
    ]
    changes = [
        "T1,2024-01-01,blade,LM 40,LM 43,Lars Zzyzx",
        "T1,2024-01-02,blade,LM 44,Eva Zzyzxj,",
        "T1,2024-01-03,blade,Eva Zzyzxk,LM 44,LM 45",
        "T1,2024-01-04,blade,lars zzyzx,LM 46,Lars Zzyzx",
        "T1,2024-01-06,blade,LM 44,E. ZZYZXX,LM",
        'T1,2024-01-07,blade,LM 44,"LM 45,eva zzyzxy",',
        "T1,2024-01-05,Eva Zzyzxl,zzyzxm,zzyzxn,",
    ]
    site.drop("wind/maintenance/a.csv", STOPS + "\n".join(stops))
    site.drop("wind/maintenance/headless.csv", stops[0])
    site.drop("wind/component-changes/a.csv", CHANGES + "\n".join(changes))
    record = {"turbine_id": "T1", "change_date": "2024-02-01", "component_type": "blade", "Zzyzxo's hours": "Zzyzxp"}
    site.drop("wind/component-changes/b.json", json.dumps([record | {"new_value": {"by": "Zzyzxq"}}, "Zzyzxr"]))
    workbook = io.BytesIO()
    with xlsxwriter.Workbook(workbook) as book:
        book.add_worksheet("Zzyzxs").write_row(0, 0, ["Zzyzxt"])
        sheet = book.add_worksheet("Zzyzxu")
        sheet.write_row(0, 0, STOPS.strip().split(","))
        sheet.write_row(1, 0, ["T2", "2024-01-01", "", "scheduled", "Zzyzxv", "Zzyzxw"])
    site.drop("wind/maintenance/b.xlsx", workbook.getvalue())


def contents(path):
    if path.suffix == ".parquet":
        return pl.read_parquet(path).write_csv()
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            return "".join(connection.iterdump())
    return path.read_bytes().decode("latin-1")


@pytest.mark.long
def test_no_planted_name_reaches_any_surface(site):
    site.business = "wind"
    site.drop("wind/turbines/t.csv", REGISTER)
    site.drop("wind/scada/a.csv", SCADA + hourly("T1", "2024-01-01"))
    plant_names(site)
    with listening() as (address, alerts):
        site.write("pipeline.toml", f'[alerts]\nurls = ["{address}"]\n')
        surfaces = {"run": site.call("pipeline", "run", status=1), "alerts": json.dumps(alerts)}
    surfaces["status"] = site.ask("status") + site.ask("status", "--json")
    for table in (
        f"{layer}_{feed}" for layer in ("raw", "stg", "err", "old") for feed in ("maintenance", "component_changes")
    ):
        surfaces[f"trace {table}"] = site.ask("trace", "wind", table, "--limit", "50")
        site.ask("query", "wind", f"from {table}", "-o", str(site.root / f"{table}.csv"))
    for schema, table in site.rows("select table_schema, table_name from information_schema.tables"):
        surfaces[f"{schema}.{table}"] = repr(site.rows(f"from {schema}.{table}"))
    files = [path for path in site.root.rglob("*") if path.is_file() and not path.is_relative_to(site.home.materials)]
    surfaces |= {str(path): contents(path) for path in files}

    assert alerts and site.home.report("wind").exists() and "technician_id" in surfaces["trace stg_maintenance"]
    assert [place for place, text in surfaces.items() if PLANTED in text.lower()] == []
    assert site.column("select new_value from stg_component_changes order by change_date") == [
        "LM 43",
        "LM 44",
        "LM 46",
    ]


def test_a_turbine_with_a_name_is_matched_when_the_register_comes(site):
    site.load("wind/maintenance", ("a.csv", STOPS + "Old Faithful,2024-01-01,,scheduled,,\n"))
    site.load("wind/turbines", ("t.csv", "turbine_id,farm_id,rated_power_kw\nOld Faithful,F,1\n"))
    assert site.value("select turbine_id from stg_maintenance") == "OLD FAITHFUL"


@pytest.mark.long
def test_a_lost_or_changed_key_stops_the_run_until_it_is_restored_or_replaced(site, monkeypatch):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load(
        "wind/maintenance", ("a.csv", STOPS + "T1,2024-01-01,,scheduled,Lars Q,\nT1,2024-01-02,,scheduled, lars  q,\n")
    )
    first, second = site.column(IDS)
    assert first == second and site.home.mask_key.stat().st_mode & 0o077 == 0

    key = site.home.mask_key.read_text()
    site.home.mask_key.unlink()
    with pytest.raises(UsageError, match="key is missing"):
        site.build()
    monkeypatch.setenv("PIPELINE_MASK_KEY", key)
    site.build()
    monkeypatch.setenv("PIPELINE_MASK_KEY", "another")
    with pytest.raises(UsageError, match="key is not the one"):
        site.build()
    assert site.column(IDS) == [first, first]

    site.ask("rekey", "wind")
    site.build()
    assert len({*site.column(IDS), first}) == 2
    assert site.value("select count(*) from raw_maintenance") == 2


@pytest.mark.parametrize("is_known_first", [True, False])
@pytest.mark.long
def test_a_technician_is_masked_inside_other_cells_whenever_the_name_becomes_known(site, is_known_first):
    site.drop("wind/turbines/t.csv", REGISTER)
    changes = "T1,2024-01-02,blade,,LM 45 (fitted by eva  ZZYZX),Bo Quill\nT1,2024-01-03,gearbox,,Eva Zzyzx,Bo Quill\n"
    files = [("component-changes", CHANGES + changes), ("maintenance", STOPS + "T1,2024-01-01,,scheduled,Eva Zzyzx,\n")]
    for folder, content in reversed(files) if is_known_first else files:
        site.drop(f"wind/{folder}/a.csv", content)
        site.business = "wind"
        site.call("pipeline", "run", "wind", "--no-reports")
    assert site.holding(PLANTED) == []
    assert site.column("select new_value from stg_component_changes") == ["LM 45 (fitted by [name withheld])"]


def declare_visits(site, **layout):
    site.declare(f'Feed("visits", "Visits.", columns=[Person("who"), Text("memo"), Number("hours")], layout={layout})')


def test_a_refusal_names_no_sheet_or_array(site):
    declare_visits(site, sheets="2025*")
    site.drop("shop/visits/a.xlsx", workbook(lambda book: page(book, [["who", "memo", "hours"]], "Lars Zzyzx")))
    site.load("shop/visits", ("b.json", json.dumps({f"2025 {name} Zzyzx": [{"hours": 1}] for name in ("Bo", "Al")})))
    assert len(site.messages("files_readable")) == 2
    assert site.holding(PLANTED) == []


def test_a_person_who_names_a_sheet_is_masked_in_other_cells_and_can_be_erased(site):
    declare_visits(site, from_sheet="(?P<who>.+)")
    rows = [["memo", "hours"], ["paid to Lars Zzyzx", 3]]
    site.load("shop/visits", ("a.xlsx", workbook(lambda book: page(book, rows, "Lars Zzyzx"))))
    assert site.holding(PLANTED) == []
    mask = site.value("select who from stg_visits")
    site.ask("erase", "shop", "--value", "Lars Zzyzx", "--yes")
    assert site.holding(mask) == []
