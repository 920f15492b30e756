"""The few facts that a warehouse keeps about itself, such as its format and the number of its run."""

import json
from collections.abc import Iterable

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.kept import KeptTable
from pipeline_assets.storage.ledger import Version

_SCRUBBED_OF = "people scrubbed of"
_UPGRADED = "first run in format 3"
_FACTS = KeptTable[tuple[str]]("ledger.facts", "name", ("value",), lambda row: (row[0],))


def read_fact(warehouse: Warehouse, name: str) -> str | None:
    return next((value for (value,) in _FACTS.read(warehouse, name)), None)


def save_fact(warehouse: Warehouse, name: str, value: object) -> None:
    _FACTS.write(warehouse, name, [(str(value),)])


def scrubbed_people(warehouse: Warehouse) -> set[str]:
    """Those whose names are out of all that is stored. Each is a hash of a mask, which can then be erased."""
    return set(json.loads(read_fact(warehouse, _SCRUBBED_OF) or "[]"))


def save_scrubbed_people(warehouse: Warehouse, people: Iterable[str]) -> None:
    save_fact(warehouse, _SCRUBBED_OF, json.dumps(sorted(people)))


def arrivals_read(warehouse: Warehouse, feed: Feed) -> set[str]:
    """The arrivals whose superseded version is in the ledger. A kill can leave it in the folder as well."""
    return set((read_fact(warehouse, f"arrivals read of {feed.suffix}") or "").split())


def save_arrivals_read(warehouse: Warehouse, feed: Feed, ids: set[str]) -> None:
    if ids != arrivals_read(warehouse, feed):
        save_fact(warehouse, f"arrivals read of {feed.suffix}", " ".join(sorted(ids)))


def run_number(warehouse: Warehouse) -> int:
    """In a draft, that of the run under way."""
    return int(read_fact(warehouse, "run") or 0)


def count_run(warehouse: Warehouse) -> None:
    """Gives the run that starts in this draft its number."""
    save_fact(warehouse, "run", run_number(warehouse) + 1)


def is_from_earlier_release(warehouse: Warehouse, version: Version) -> bool:
    """Whether it has counted since before format 3, whose rules it was never held to."""
    return version.counted_in is not None and version.counted_in < int(read_fact(warehouse, _UPGRADED) or 0)


def note_upgrade(warehouse: Warehouse) -> None:
    save_fact(warehouse, _UPGRADED, run_number(warehouse) + 1)
