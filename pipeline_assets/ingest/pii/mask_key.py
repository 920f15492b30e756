"""The secret behind masked names. A warehouse remembers which key it was given, never the key itself."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home, replacing
from pipeline_assets.names import folded
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import read_fact, save_fact

KEY_CHECK = "mask key check"
MASK = "^[0-9a-f]{16}$"


@dataclass(frozen=True)
class MaskKey:
    secret: bytes = field(repr=False)

    def mask(self, name: str) -> str:
        return hmac.new(self.secret, folded(name).encode(), "sha256").hexdigest()[:16]

    def seal(self, reference: str) -> str:
        """Stands in for a reference that might be a name, and can still be looked up."""
        return f"SEALED-{self.mask(reference).upper()}"

    @property
    def check(self) -> str:
        return hmac.new(self.secret, b"\0check", "sha256").hexdigest()[:16]


class KeyForStored(MaskKey):
    """Leaves alone what is masked already."""

    def mask(self, name: str) -> str:
        return name if re.match(MASK, name) else super().mask(name)

    def seal(self, reference: str) -> str:
        return reference if reference.startswith("SEALED-") else super().seal(reference)


def verified_key(warehouse: Warehouse, context: BusinessContext) -> MaskKey | None:
    """The key that the warehouse's names are masked with, or None if it has none yet."""
    expected = read_fact(warehouse, KEY_CHECK)
    if expected is None:
        return None
    key = _given_key(context.home)
    if key is None or key.check != expected:
        raise UsageError(
            f"The mask key is {'not the one' if key else 'missing, and it is the one'} that {context.name}'s names "
            f"were masked with. Restore {context.home.mask_key} or PIPELINE_MASK_KEY. If it is gone for good, "
            f"`pipeline rekey {context.name}` masks the files that are still there with a new key."
        )
    return key


def adopt_key(warehouse: Warehouse, context: BusinessContext) -> MaskKey:
    """Binds the warehouse to the key in force, making one if there is none."""
    from filelock import FileLock

    home = context.home
    with FileLock(context.database.with_name("masking.lock")):
        if (key := _given_key(home)) is None:
            key = MaskKey(secrets.token_hex(32).encode())
            with replacing(home.mask_key) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(key.secret + b"\n")
    save_fact(warehouse, KEY_CHECK, key.check)
    return key


def _given_key(home: Home) -> MaskKey | None:
    secret = os.environ.get("PIPELINE_MASK_KEY", "").strip().encode()
    if not secret and home.mask_key.exists():
        secret = home.mask_key.read_bytes().strip()
    return MaskKey(secret) if secret else None
