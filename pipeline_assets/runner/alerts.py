"""Telling the owner of failed runs and new warnings, once each. Nothing is sent until an address is set."""

import json
import logging
from collections.abc import Iterable

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import write_text
from pipeline_assets.progress import Logger
from pipeline_assets.runner.outcomes import Outcome

_MOST_LINES = 20


def problems_in(outcomes: Iterable[Outcome]) -> dict[str, list[str]]:
    """The failing checks of the tables that were published. What held one back is the run's failure."""
    return {o.name: [text for result in o.check_results for text in result.messages] for o in outcomes if not o.failure}


def alert(context: BusinessContext, messages: dict[str, list[str]], log: Logger) -> None:
    """`messages` has all that is now wrong with each subject, so that a problem that comes back is news again."""
    if not context.alerts.urls:
        return
    memory = context.home.cache / f"{context.name}-alerts.json"
    told: dict[str, list[str]] = json.loads(memory.read_text(encoding="utf-8")) if memory.exists() else {}
    news = [
        text for subject, texts in messages.items() for text in texts if fingerprint(text) not in told.get(subject, [])
    ]
    if news and not _send(context, news):
        log("An alert could not be sent. Check [alerts] urls in pipeline.toml; it is tried again after the next run.")
        return
    try:
        if (now_told := told | {subject: _marks(texts) for subject, texts in messages.items()}) != told:
            write_text(memory, json.dumps(now_told))
    except OSError as error:  # A full disk is one of the things to be told of.
        log(f"The alert may be sent again, as it could not be noted: {error.strerror}.")


def _marks(texts: Iterable[str]) -> list[str]:
    return [fingerprint(text) for text in texts]


def _send(context: BusinessContext, news: list[str]) -> bool:
    from apprise import Apprise, NotifyFormat, NotifyType

    logging.getLogger("apprise").disabled = True  # Its messages can quote an address, which holds a secret.
    sender = Apprise()
    are_valid = [sender.add(url) for url in context.alerts.urls]
    lines = news[:_MOST_LINES] + (
        [f"And {len(news) - _MOST_LINES} more: see `pipeline status`."] if len(news) > _MOST_LINES else []
    )
    sent = sender.notify(
        title=f"{context.name} needs attention",
        body="\n".join(lines),
        notify_type=NotifyType.WARNING,
        body_format=NotifyFormat.TEXT,
    )
    return bool(sent) and all(are_valid)
