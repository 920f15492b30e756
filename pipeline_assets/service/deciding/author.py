"""Who decides, when, and what of their words may be kept."""

import getpass
from collections.abc import Callable
from datetime import UTC, datetime

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.ingest.pii.redaction import erased_values, known_names
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.erasures import read_erasures
from pipeline_assets.storage.ledger import known_people


def author(given: str | None) -> str:
    try:
        return given or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "someone"


def moment() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def storable(warehouse: Warehouse, context: BusinessContext, also: str = "") -> Callable[[str], str]:
    """Takes out of a text what was erased, and the people who are masked. `also` is one who is not known yet."""
    erased, key = erased_values(read_erasures(warehouse)), verified_key(warehouse, context)
    if not key:
        return erased
    names = known_names(key, known_people(warehouse) | {key.mask(part) for part in (also, *also.split()[1:]) if part})
    return lambda text: names(erased(text))
