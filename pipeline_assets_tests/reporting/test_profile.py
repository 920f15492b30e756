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


def test_traps_are_found_under_any_column_names(site):
    rows = [
        f"K-{n or 1},{'NS'[n % 2]},{(5 + n % 13 / 2) * (1.944 if n % 2 else 1):.2f},{n % 17 if n % 2 or n % 3 else ''},"
        f"{'2024-03-25' if n % 9 else '25/03/2024'},{10 + n * 7 % 11}"
        for n in range(200)
    ]
    found = findings(profile(site, "\n".join(["p,q,r,s,t,u", *rows])))
    expected = {
        "r": "knots and m/s, split by q",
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
