"""Splitting by shape gives exactly what the JSON parser gives."""

import json
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pipeline_assets.readers import json as reader
from pipeline_assets.readers.sheets import ReadOptions

TEXTS = [
    "S1",
    "",
    "null",
    "a, b",
    "10:30",
    ":a",
    "a,",
    "a, ",
    "},{",
    'say "hi"',
    "é",
    "😀",
    "\ud800",
    "a\\b",
    "\0",
    "\n",
]
LITERALS = ["1", "-0.50", "1e3", "12345678901234567890.10", "true", "null", "NaN", "01"]


def lines_of(seed):
    chance = random.Random(seed)
    comma, colon = chance.choice([(",", ":"), (", ", ": "), (",", ": "), (" , ", " : ")])

    def scalar():
        if chance.random() < 0.4:
            return chance.choice(LITERALS)
        text = chance.choice(TEXTS) if chance.random() < 0.4 else "plain"
        return json.dumps(text, ensure_ascii=text == "\ud800" or chance.random() < 0.5)

    def an_object(**values):
        pairs = [f'"{key.strip("_")}"{colon}{value}' for key, value in values.items() if chance.random() < 0.97]
        return "{" + comma.join(pairs) + "}"

    def line():
        items = [an_object(sku=scalar(), quantity=scalar()) for _ in range(chance.randrange(3))]
        items += [chance.choice([scalar(), an_object(sku="1", sku_="2"), "[1]"])] * (chance.random() < 0.05)
        total = an_object(amount=scalar()) if seed % 5 or chance.random() < 0.9 else scalar()
        whole = an_object(id=scalar(), total=total, lines=f"[{comma.join(items)}]")
        return whole if chance.random() < 0.95 else chance.choice([whole[:-1], whole + "x", "", "5", f" {whole} "])

    return [line() for _ in range(200)]


def read(path):
    sheet = reader.read_json_lines(path, ReadOptions())
    records = pl.concat(sheet.batches)
    children, counts = reader.read_lists(records[f"c{sheet.header.index('lines')}"])
    return (sheet.header, children.header, counts.to_list()), records, pl.concat(children.batches)


@pytest.mark.parametrize("seed", range(12))
def test_shapes_agree_with_the_parser(seed, tmp_path, monkeypatch):
    (path := tmp_path / "orders.jsonl").write_text("\n".join(lines_of(seed)))
    monkeypatch.setattr(reader, "_FEWEST_FOR_A_SHAPE", 1)
    assert any(rows.height for _, rows in reader._batch_of(pl.Series(lines_of(seed)), by_shape=True).shaped)
    by_shape = read(path)

    monkeypatch.setattr(reader, "_MOST_SHAPES", 0)
    monkeypatch.setattr(reader, "LIST_OF_FLAT_OBJECTS", "no list")
    parsed = read(path)

    assert by_shape[0] == parsed[0]
    assert_frame_equal(by_shape[1], parsed[1])
    assert_frame_equal(by_shape[2], parsed[2])
