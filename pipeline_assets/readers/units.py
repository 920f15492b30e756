"""Units as headers write them, and the conversions between them."""

import re
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline_assets.readers.values.currencies import is_currency, spellings_of

if TYPE_CHECKING:
    from pint import Unit, UnitRegistry

_IN_BRACKETS = re.compile(r"(.*\S)\s*[(\[]\s*([^()\[\]]+?)\s*[)\]]\s*", re.DOTALL)
_UNIT = re.compile(r"%|°|°? ?(?:[A-Za-z]{4,8} )?[A-Za-zµ]{1,16}[²³23]?(?:/[A-Za-z]{1,8}[²³23]?)?")
# What exports mean by these, where physics means a coulomb, a farad or nothing.
_AS_MEANT = {
    **dict.fromkeys(["c", "°c", "degc"], "degC"),
    **dict.fromkeys(["f", "°f", "degf"], "degF"),
    **dict.fromkeys(["kn", "kt", "kts"], "knot"),
    **{unit.lower(): unit for unit in ("kW", "kWh", "kVA", "kg", "lb", "lbs", "rpm", "m/s", "km/h", "mph")},
    **dict.fromkeys(["kilo", "kilos", "kilogramm", "kilogramme", "kilogrammes", "quilos"], "kg"),
    **dict.fromkeys(["tonnen", "toneladas"], "tonne"),
    "°": "degree",
    "kmh": "km/h",
    "kgs": "kg",
    "pct": "percent",
    "mw": "MW",
    "mwh": "MWh",
}
# Pint gives these their US size. It also reads gr as grains, mt as millitonnes and ML as megalitres.
_AMBIGUOUS = {
    *("ton", "hundredweight", "gallon", "quart", "pint", "bushel"),
    *("grain", "millimetric_ton", "megametric_ton", "megaliter"),
}
_NO_UNITS = {"in", "at", "as", "am", "pm", "min", "day", "week", "month", "year", "count", "per"}
"""Pint knows them, and a header means something else."""
_CURRENCY_NAMES = {"euro": "€", "dollar": "$", "sterling": "£", "yen": "¥"}
_LONGEST_SYMBOL = 4
_REGISTRY_LOCK = Lock()


class Conversion(NamedTuple):
    factor: float = 1.0
    offset: float = 0.0


def split_unit(header: str) -> tuple[str, str]:
    """`Power (MW)` is `Power` and `MW`. What is in the brackets may turn out to be no unit."""
    if found := _IN_BRACKETS.fullmatch(header[:200]):
        return found[1], found[2]
    # Without brackets a last word is seldom a unit, so only the plainest count.
    name, _, last = header.strip().replace("_", " ").rpartition(" ")
    return (name, last) if name and len(last) > 1 and last.lower() in _AS_MEANT else (header, "")


def is_unit(text: str) -> bool:
    return is_currency(text) or _parsed(text) is not None


def units_among(text: str) -> list[str]:
    """Those that a longer remark may name, as `net lbs` or `usd, gross` does."""
    words = (word for word in re.findall(r"[^\W\d_]+", text) if word.lower() not in _NO_UNITS and len(word) > 1)
    named = (
        _CURRENCY_NAMES.get(word.lower().rstrip("s"), word.upper() if is_currency(word.upper()) else word)
        for word in words
    )
    return [unit for unit in named if is_unit(unit)]


def is_ambiguous(text: str) -> bool:
    """Whether exports mean several sizes by it, as by `tons`."""
    return not _AMBIGUOUS.isdisjoint(str(_parsed(text)).split())


def are_comparable(one: str, other: str) -> bool:
    """Whether both are currencies, or both physical units, so that a failure to convert means something."""
    return (is_currency(one) and is_currency(other)) or (_parsed(one) is not None and _parsed(other) is not None)


def conversion(written: str, declared: str) -> Conversion | None:
    """None if the units measure different things, or one is ambiguous. No currency converts to another."""
    if written == declared or written in spellings_of(declared):
        return Conversion()
    source, target = _parsed(written), _parsed(declared)
    if source is None or target is None or (source != target and any(map(is_ambiguous, (written, declared)))):
        return Conversion() if written.casefold() == declared.casefold() else None
    if _quantity(source) != _quantity(target):
        return None
    zero, one = (_registry().Quantity(value, source).to(target).magnitude for value in (0.0, 1.0))
    return Conversion(float(f"{one - zero:.13g}"), float(f"{zero:.13g}"))


def _quantity(unit: "Unit") -> tuple[object, bool]:
    """By dimension alone, an angle would pass for a percentage, and apparent power for real power."""
    return _registry().get_root_units(unit)[1], "volt_ampere" in str(unit)


@cache
def _parsed(text: str) -> "Unit | None":
    """Pint tells `mW` from `MW` by their case. A name that is spelled out has none."""
    if is_currency(text) or not _UNIT.fullmatch(text := text.removeprefix("in ").rstrip(".")):
        return None
    from pint import PintError

    meant = text if text in ("mW", "mWh", "kN") else _AS_MEANT.get(text.lower().replace(" ", ""), text)
    for spelling in dict.fromkeys([meant.lower(), meant] if len(meant) > _LONGEST_SYMBOL else [meant, meant.lower()]):
        with suppress(PintError, ValueError):
            return _registry().parse_units(re.sub(r"(?<=[a-z])([23])", r"**\1", re.sub(r"(?<=\w) ", "_", spelling)))
    return None


def _registry() -> "UnitRegistry[Any]":
    with _REGISTRY_LOCK:  # Files are read on several threads, and units of two registries can't be compared.
        return _load_registry()


@cache
def _load_registry() -> "UnitRegistry[Any]":
    from pint import UnitRegistry  # Slow to load, and needed only by a header in another unit than its column.

    return UnitRegistry()
