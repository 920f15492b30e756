"""A new business, guessed from one of its files."""

import json
import re
import shutil
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline_assets.businesses import business_folders, check_business_name
from pipeline_assets.declarations.feeds import RESERVED_COLUMNS
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home, write_text
from pipeline_assets.names import header_key, without_accents
from pipeline_assets.readers.sheets import ReadOptions
from pipeline_assets.reporting.profile.columns import Examined
from pipeline_assets.reporting.profile.roles import likely_key
from pipeline_assets.reporting.profile.table import examine_file
from pipeline_assets.reporting.profile.traps import traps

_LABEL = re.compile(r"(^|_)(id|no|nr|num|number|code|zip|postcode|phone|year|month|sku|ean)$")
_ID = re.compile(r"(^|_)(id|no|nr|num|number|key|ref)$")
_RATE = re.compile(r"(^|_)(unit|per|pct|percent|rate|ratio|avg|mean|temp|temperature|score)(_|$)")
_TAKEN = RESERVED_COLUMNS | {"record_count", "day", "week", "month", "quarter", "year"}
_MOST_CATEGORIES = 50


@dataclass
class Started:
    files: list[Path]
    remarks: list[str]


@dataclass
class _Guess:
    name: str
    kind: str
    examined: Examined
    options: dict[str, str] = field(default_factory=dict)

    @property
    def declaration(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.options.items())
        return f'{self.kind}("{self.name}"{options})'


def start_business(home: Home, name: str, sample: Path) -> Started:
    check_business_name(name)
    if name in business_folders(home) or (home.businesses / name).exists():
        raise UsageError(f"There is a business {name} already. Choose another name.")
    file = examine_file(sample, ReadOptions())
    if not file.rows:
        raise UsageError(f"{sample.name} has no rows to learn from. Give a file with some.")
    guesses = _guess_columns(file.columns)
    dated = [guess for guess in guesses if guess.examined.is_dated and "any_date_when" not in guess.options]
    dated = [guess for guess in dated if guess.examined.values.count() >= 0.9 * file.rows]
    moment = min(dated, key=lambda guess: guess.kind != "Day", default=None)
    key = _guess_key(guesses, moment)
    for guess in guesses:
        if guess in key or guess is moment:
            guess.options = {"required": "True"} | guess.options
        elif guess.examined.is_dated:
            guess.options["any_date_when"] = '"true"'

    feed = _identifier(re.sub(r"[-_ ]*(\d|corrected).*", "", sample.stem.lower()), "records", {"files"})
    day = moment and (
        moment.name if moment.kind == "Day" else _identifier(f"{moment.name}_day", "", {g.name for g in guesses})
    )
    facts = {
        "name": name,
        "feed": feed,
        "mart": f"fct_daily_{feed}" if day else f"fct_{feed}_totals",
        "guesses": guesses,
        "key": [guess.name for guess in key],
        "moment": moment,
        "day": day,
        "sums": [g.name for g in guesses if g.kind in ("Exact", "Number") and not _RATE.search(g.name)],
        "categories": [
            g.name for g in guesses if g.kind in ("Text", "Code") and g.examined.text.n_unique() <= _MOST_CATEGORIES
        ],
    }
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    written = {"business.py": "business.py", f"{facts['mart']}.sql": "mart.sql"} | (
        {"metrics.yml": "metrics.yml"} if day else {}
    )
    files = [home.businesses / name / file_name for file_name in written]
    for path, template in zip(files, written.values(), strict=True):
        write_text(path, templates.get_template(f"{template}.jinja").render(facts))

    copy = home.materials / name / feed / sample.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    if not copy.exists():
        shutil.copy2(sample, copy)
    return Started([*files, copy], file.remarks + [message for _, message in traps(file.columns)])


def _guess_columns(columns: list[Examined]) -> list[_Guess]:
    keywords = duckdb.execute("select keyword_name from duckdb_keywords() where keyword_category <> 'unreserved'")
    taken = _TAKEN | {word for (word,) in keywords.fetchall()}
    guesses = []
    for position, column in enumerate(columns, 1):
        if re.search(r" \(column \d+\)$", column.name):
            raise UsageError(f"Two columns have the header of {column.name}. Rename one.")
        if column.name == f"column {position}" or column.text.str.contains(r'^[\[{].*"').any():
            continue  # It has no header to be found by, or it holds nested JSON.
        name = _identifier(column.name, f"column_{position}", taken)
        taken.add(name)
        guess = _Guess(name, _guess_kind(name, column), column)
        if header_key(name) != header_key(column.name):
            guess.options["headers"] = json.dumps([column.name], ensure_ascii=False)
            guess.options["description"] = json.dumps(column.name, ensure_ascii=False)
        if column.unit:
            guess.options["unit"] = json.dumps(column.unit, ensure_ascii=False)
        if (
            column.is_dated
            and column.values.cast(pl.Date).is_between(date(2000, 1, 1), date.today()).sum()
            < 0.9 * column.values.count()
        ):
            guess.options["any_date_when"] = '"true"'
        guesses.append(guess)
    return guesses


def _guess_kind(name: str, column: Examined) -> str:
    if column.is_dated:
        return "Day" if column.kind == "date" else "Time"
    if not column.is_number or _LABEL.search(name):
        return "Whole" if column.kind == "whole number" and column.values.count() == column.text.count() else "Text"
    is_like_money = ((column.values.round(2) == column.values) & (column.values.abs() < 1e9)).all()
    return "Exact" if is_like_money else "Number"


def _guess_key(guesses: list[_Guess], moment: _Guess | None) -> list[_Guess]:
    """A wrong key would let one record replace another, so any doubt means no key, or a longer one."""
    found = likely_key([guess.examined for guess in guesses])
    key = [guess for guess in guesses if guess.examined in found]
    records = pl.DataFrame({guess.name: guess.examined.text for guess in guesses}).unique()
    # A column of quantities can count up too, so a key must also stand first, or be headed or spelt like an id.
    are_ids = all(g.examined.is_dated or g.kind == "Text" or g is guesses[0] or _ID.search(g.name) for g in key)
    if not key or not are_ids or records.select(guess.name for guess in key).n_unique() < 0.99 * records.height:
        return []
    for guess in key:
        guess.kind = "Whole" if guess.examined.is_number else guess.kind
    # From one day's file there is no telling whether its ids restart the next day.
    is_one_day = moment is not None and moment.examined.values.cast(pl.Date).drop_nulls().n_unique() == 1
    return [moment, *key] if moment and is_one_day and moment not in key else key


def _identifier(text: str, otherwise: str, taken: set[str]) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).replace("%", " pct")
    words = re.findall(r"[a-z0-9]+", without_accents(spaced).encode("ascii", "ignore").decode().lower())
    name = "_".join(words) or otherwise
    name = name if name[0].isalpha() else f"column_{name}"
    while name in taken:
        name += "_value"
    return name
