"""What was erased, as salted hashes: enough to know it when it comes again, and too little to read it."""

import hmac
import secrets
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import read_fact, save_fact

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
