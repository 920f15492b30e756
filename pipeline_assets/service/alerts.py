"""Telling the owner of failed runs and new warnings, once at each address. Nothing is sent until one is set."""

import json
import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import write_text
from pipeline_assets.progress import Logger

_MOST_LINES = 20

Problems = Mapping[str, Sequence[str]]
"""All that is now wrong with each subject, so that a problem that went and came back is news again."""


@dataclass
class _Delivery:
    """What one address has been told. Texts can quote records, so only their fingerprints are kept."""

    told: dict[str, list[str]] = field(default_factory=dict)
    failed_at: float = 0

    def has_heard(self, subject: str, text: str) -> bool:
        return fingerprint(text) in self.told.get(subject, [])


def alert(context: BusinessContext, problems: Problems, log: Logger, retry_seconds: float = 0) -> None:
    """An address that failed is tried again by the first call after `retry_seconds`."""
    if not context.alerts.urls:
        return
    from filelock import FileLock

    memory = context.home.cache / f"{context.name}-deliveries.json"
    with ExitStack() as locked:
        with suppress(OSError):  # A full disk is one of the things to be told of.
            locked.enter_context(FileLock(memory.with_suffix(".lock")))  # A run and a sensor can have news at once.
        before = _read(memory, context.alerts.urls)
        if (after := _deliver(context, before, problems, log, retry_seconds)) != before:
            try:
                write_text(memory, json.dumps({fingerprint(url): asdict(state) for url, state in after.items()}))
            except OSError as error:
                log(f"The alert may be sent again, as it could not be noted: {error.strerror}.")


def _read(memory: Path, urls: Iterable[str]) -> dict[str, _Delivery]:
    """An address holds a secret, so it too is kept as a fingerprint."""
    stored = json.loads(memory.read_text(encoding="utf-8")) if memory.exists() else {}
    return {url: _Delivery(**stored.get(fingerprint(url), {})) for url in urls}


def _deliver(
    context: BusinessContext, before: Mapping[str, _Delivery], problems: Problems, log: Logger, retry_seconds: float
) -> dict[str, _Delivery]:
    after = {}
    for number, (url, delivery) in enumerate(before.items(), 1):
        news = [text for subject, texts in problems.items() for text in texts if not delivery.has_heard(subject, text)]
        failed_at = delivery.failed_at
        if news and time.time() - failed_at >= retry_seconds:
            failed_at = 0 if _send(url, f"{context.name} needs attention", news) else time.time()
            if failed_at:
                log(f"An alert could not be sent to address {number} of [alerts] urls. The next run tries it again.")
        told = {
            subject: [fingerprint(text) for text in texts if not failed_at or delivery.has_heard(subject, text)]
            for subject, texts in problems.items()
        }
        after[url] = _Delivery(
            {subject: marks for subject, marks in (delivery.told | told).items() if marks}, failed_at
        )
    return after


def _send(url: str, title: str, news: list[str]) -> bool:
    from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode

    logging.getLogger("apprise").disabled = True  # Its messages can quote an address.
    if (service := Apprise.instantiate(url)) is None:
        return False
    if service.overflow_mode == OverflowMode.UPSTREAM:  # A service refuses a message that is over its limit.
        service.overflow_mode = OverflowMode.SPLIT
    lines = news[:_MOST_LINES]
    if len(news) > _MOST_LINES:
        lines.append(f"And {len(news) - _MOST_LINES} more: see `pipeline status`.")
    return bool(Apprise(service).notify("\n".join(lines), title, NotifyType.WARNING, NotifyFormat.TEXT))
