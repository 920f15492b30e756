"""What has been fetched from a source. It lies in the source's folder, so deleting that fetches everything again."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pipeline_assets.fetch.journal import Journal


class PassedOver(NamedTuple):
    text: str
    is_warning: bool = False
    """It was probably meant for the feed."""


class Memory:
    """Its keys are fingerprints, so only what was passed over is named in it. The last entry for a key holds."""

    def __init__(self, folder: Path, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._journal = Journal(folder / ".fetched.jsonl")
        lines = list(self._journal.read())
        self._entries: dict[str, dict[str, Any]] = dict(lines)
        if len(lines) > 2 * len(self._entries) + 100:
            self._journal.rewrite(self._entries.items())

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def recall(self, key: str, fact: str) -> Any:
        return self._entries.get(key, {}).get(fact)

    def passed_over(self, key: str) -> PassedOver | None:
        return PassedOver(*noted) if (noted := self.recall(key, "passed_over")) else None

    def note(self, entries: Mapping[str, dict[str, Any]]) -> None:
        redacted = {key: self._redacted(facts) for key, facts in entries.items()}
        news = {key: facts for key, facts in redacted.items() if self._entries.get(key) != facts}
        self._journal.append(news.items())
        self._entries |= news

    def redact_all(self) -> None:
        self._journal.rewrite((key, self._redacted(facts)) for key, facts in self._entries.items())

    def _redacted(self, facts: dict[str, Any]) -> dict[str, Any]:
        noted = facts.get("passed_over")
        return facts | {"passed_over": [self._redact(noted[0]), noted[1]]} if noted else facts
