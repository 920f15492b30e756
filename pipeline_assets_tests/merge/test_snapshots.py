"""Snapshots that are compared many at once give what the rules give for each in turn."""

from random import Random

import pytest

from pipeline_assets.merge.versions import snapshots
from pipeline_assets.merge.versions.snapshots import PlainSnapshots
from pipeline_assets.service.deciding.answers import answer_question

LIST = 'Feed("list", "A list.", columns=[Code("item", required=True), Exact("price")], key=["item"], withdraws="all")'
PRICES = 'History("dim_prices", "Prices.", entity=["item"], tracked=["price"], snapshots_of="list")'


def edited(random, lines):
    lines, at = list(lines), random.randrange(len(lines))
    item = lines[at].partition(",")[0]
    match random.choice(["price"] * 4 + ["new", "gone"] * 3 + ["none", "typo", "twice", "clash", "cut"]):
        case "price":
            lines[at] = f"{item},{random.randint(1, 9)}"
        case "new":
            lines.insert(at, f"item{random.randint(0, 30)},5")
        case "gone" if len(lines) > 1:
            del lines[at]
        case "typo":
            lines[at] = f"{item},x"
        case "twice":
            lines.append(lines[at])
        case "clash":
            lines.append(f"{item},77")
        case "cut":
            lines = lines[:3]
    return lines


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 6))])
def test_many_at_once_equal_each_in_turn(site, monkeypatch, seed):
    site.declare(LIST, PRICES)
    random, lines = Random(seed), [*(f"item{number},1" for number in range(8)), "broken,x", "broken,x"]
    for day in range(1, 15):
        lines = edited(random, edited(random, lines)) if day > 3 else [f"item0,{day}", *lines[1:]]
        site.drop(f"shop/list/list-2025-01-{day:02}.csv", "item,price\n" + "".join(f"{line}\n" for line in lines))
    replaced, replace = [], PlainSnapshots.replace
    monkeypatch.setattr(PlainSnapshots, "replace", lambda *pair: replaced.append(replace(*pair)))
    monkeypatch.setattr(snapshots, "_ROWS_AT_ONCE", 50)
    site.build()
    for question in site.books.questions()[:1]:
        answer_question(site.context(), question, random.choice(question.options).answer, always=False)
        site.build()
    at_once = site.tables(), site.messages()
    assert replaced

    monkeypatch.setattr(PlainSnapshots, "is_plain", lambda *_: False)
    site.build(rebuild=True)
    assert (site.tables(), site.messages()) == at_once
