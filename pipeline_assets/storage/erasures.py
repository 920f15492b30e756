"""What was erased, as salted hashes: enough to know it when it comes again, and too little to read it."""

import hmac
import json
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.home import read_source, write_text
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import read_fact, save_fact

_SALT = "erasure salt"


class Erasure(NamedTuple):
    kind: Literal["bytes", "name", "value", "form"]
    """A form is another way to write the value before it."""
    digest: str
    length: int = 0
    """Of a value without its spaces. With the next two, it spares most cells a closer look."""
    letters: int = 0
    digits: int = 0


@dataclass
class Erasures:
    salt: str
    entries: list[Erasure]

    def digest(self, text: str) -> str:
        return hmac.digest(self.salt.encode(), text.encode(), "sha256").hex()

    def has(self, kind: Literal["bytes", "name"], text: str) -> bool:
        """Whether a file with this SHA-256, or this path, was erased."""
        return bool(self.entries) and Erasure(kind, self.digest(text)) in self.entries


def read_erasures(warehouse: Warehouse) -> Erasures:
    entries = list(map(Erasure._make, warehouse.tuples("from ledger.erasures")))
    return Erasures((entries and read_fact(warehouse, _SALT)) or secrets.token_hex(32), entries)


def save_erasures(warehouse: Warehouse, erasures: Erasures) -> None:
    save_fact(warehouse, _SALT, erasures.salt)
    warehouse.execute("delete from ledger.erasures")
    warehouse.insert("ledger.erasures", (entry._asdict() for entry in erasures.entries))


def keep_erasures(context: BusinessContext, erasures: Erasures) -> None:
    """In the home too, or a new warehouse would read it all from the files again."""
    write_text(_kept(context), "".join(json.dumps(line) + "\n" for line in (erasures.salt, *erasures.entries)))


def keep_earlier_erasures(warehouse: Warehouse, context: BusinessContext) -> None:
    """Format 2 had them in the warehouse alone."""
    if not _kept(context).exists() and (erasures := read_erasures(warehouse)).entries:
        keep_erasures(context, erasures)


def restore_erasures(warehouse: Warehouse, context: BusinessContext) -> None:
    if not (path := _kept(context)).exists():
        return
    try:
        salt, *entries = map(json.loads, read_source(path).splitlines())
        erasures = Erasures(salt, list(map(Erasure._make, entries)))
    except (ValueError, TypeError) as error:
        raise UsageError(f"{path} is damaged: {error}. Restore it, or delete it and erase again.") from None
    save_erasures(warehouse, erasures)


def _kept(context: BusinessContext) -> Path:
    return context.home.root / f"erased-{context.name}.jsonl"
