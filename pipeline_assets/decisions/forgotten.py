"""The files that were forgotten, so that a new warehouse leaves them out too."""

from dataclasses import dataclass

from pipeline_assets.decisions.decision_file import DecisionFile
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.storage.ledger import Version


@dataclass(frozen=True)
class Forgotten:
    file: str
    """A digest of its path and its bytes, which leaves nothing to erase."""

    @classmethod
    def named(cls, source_file: str, sha256: str) -> "Forgotten":
        return cls(fingerprint(source_file, sha256))

    @classmethod
    def of(cls, version: Version) -> list["Forgotten"]:
        """Under each name that it has had."""
        return [cls.named(name, version.sha256) for name in (version.source_file, *version.former_names)]


FORGOTTEN = DecisionFile("forgotten.jsonl", Forgotten)
