import json

import pytest


def profile(site, content, *options):
    return json.loads(site.ask("profile", str(site.write("any.csv", content)), "--json", *options))


def findings(found):
    return [(finding["column"], finding["message"]) for finding in found["findings"]]


def test_columns_are_summed_up_whole_and_by_group(site):
    found = profile(site, "Stock list\n\nShop;Price;Zip\nA;1,50 €;0123\nA;2,50 €;0123\nB;null;0456\n", "--by", "Shop")
    price = found["columns"]["Price"]
    assert (found["rows"], price["nulls"], price["distinct"], price["min"], price["max"], price["mean"]) == (
        3,
        1,
        2,
        1.5,
        2.5,
        2,
    )
    assert found["columns"]["Zip"]["type"] == "text" and found["columns"]["Zip"]["commonest"][0] == {
        "value": "0123",
        "count": 2,
    }
    assert {name: group["rows"] for name, group in found["groups"].items()} == {"A": 2, "B": 1}


def test_traps_are_found_and_named(site):
    rows = [
        f"K-{n or 1},{'NS'[n % 2]},{(5 + n % 13 / 2) * (1.944 if n % 2 else 1):.2f},{n % 17 if n % 2 or n % 3 else ''},"
        f"{'2024-03-25' if n % 9 else '25/03/2024'},{10 + n * 7 % 11}"
        for n in range(200)
    ]
    found = findings(profile(site, "\n".join(["p,q,wind,s,t,u", *rows])))
    expected = {
        "wind": "knots and m/s, split by q",
        "s": "nulls cluster where q is N",
        "t": "mixed date spellings",
        "p": "repeated",
    }
    assert [(column, expected[column] in message) for column, message in found] == [
        (column, True) for column in expected
    ]


@pytest.mark.parametrize("content", ["a,b\n", "a\n1\n", "a,a,\n1,2,3\n", "a,b\n,\n1\n"])
def test_odd_files_have_a_profile_too(site, content):
    assert "a" in profile(site, content)["columns"]
    assert "any.csv" in site.ask("profile", str(site.root / "any.csv"))


@pytest.mark.parametrize("name", ["Cost", "Units sold", "x"])
def test_dearer_goods_are_not_taken_for_other_units(site, name):
    rows = (f"{'AB'[n % 2]},{(5 + n % 13 / 2) * (1.944 if n % 2 else 1):.2f}" for n in range(200))
    assert findings(profile(site, "\n".join([f"Range,{name}", *rows]))) == []


def test_what_would_spoil_a_sum_is_found(site):
    found = profile(site, "Status,Currency,Amount\nPaid,EUR,1\nFailed,USD,2\nTotal,,3\n")
    expected = ["1 line set aside as a total", "EUR and USD, whose amounts", "rows that are Failed"]
    assert [words in message for words, (_, message) in zip(expected, findings(found), strict=True)] == [True] * 3


def test_each_kind_of_column_is_told_from_its_values(site):
    columns = {
        "Day": ("date", "20250313", "20250314"),
        "Invoice no": ("whole number", "20250313", "20250314"),
        "Opened": ("time of day", "08:30", "17:05"),
        "Worked": ("duration", "7:30", "8:00"),
        "Paid": ("flag", "TRUE", "no"),
        "Grade": ("text", "F", "T"),
        "Amount": ("number", "($1.50)", "2.00 CR"),
        "Region": ("text", "NA", "EU"),
        "At": ("time", "2025-03-13 20:30 -0400", "2025-03-14 08:00 PST"),
    }
    lines = [",".join(columns), *(",".join(cells[row] for cells in columns.values()) for row in (1, 2))]
    found = profile(site, "\n".join(lines))["columns"]
    assert {name: (facts["type"], facts["nulls"]) for name, facts in found.items()} == {
        name: (cells[0], 0) for name, cells in columns.items()
    }


def test_a_file_with_no_header_keeps_its_first_record(site):
    assert profile(site, "2025-03-13,Rye,4.50\n2025-03-14,Bun,6.25\n")["rows"] == 2
    assert profile(site, "Rye,Bread\nBun,Bread\n", "--header-rows", "0")["rows"] == 2
