"""What a run that failed leaves beside the last good tables."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pipeline_assets.decisions.questions import read_questions, save_questions
from pipeline_assets.engine.outcomes import Outcome
from pipeline_assets.ingest.pii.mask_key import KEY_CHECK
from pipeline_assets.storage.check_results import CheckResult, Level, read_check_results, save_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import arrivals_read, read_fact, run_number, save_arrivals_read, save_fact
from pipeline_assets.storage.ledger import now, read_ledger, save_versions
from pipeline_assets.storage.table_state import Failure, mark_stale, read_failures, save_failures
from pipeline_assets.storage.writing.drafts import Draft

_WAITING = "It is stored, and counts once a run is published."


@contextmanager
def keeping_what_was_read(draft: Draft) -> Iterator[None]:
    """Carries new files and open questions over a restart of the draft. The files may soon be overwritten."""
    feeds, run = draft.context.business.feeds, run_number(draft.warehouse)
    read = {feed.suffix: [v for v in read_ledger(draft.warehouse, feed) if v.arrived_in == run] for feed in feeds}
    questions, key_check = read_questions(draft.warehouse), read_fact(draft.warehouse, KEY_CHECK)
    arrivals = {feed.suffix: arrivals_read(draft.warehouse, feed) for feed in feeds}
    yield
    for feed in feeds:
        for version in read[feed.suffix]:
            version.counted_in = version.date_order = version.decimal = None
            if version.status == "loaded":
                version.status, version.message = "waiting", _WAITING
        save_versions(draft.warehouse, feed, read[feed.suffix])
        save_arrivals_read(draft.warehouse, feed, arrivals[feed.suffix])
        save_questions(draft.warehouse, feed.suffix, questions.get(feed.suffix, []))
    if key_check:
        save_fact(draft.warehouse, KEY_CHECK, key_check)


def record_failures(warehouse: Warehouse, failures: Sequence[Outcome], built: Mapping[str, list[CheckResult]]) -> None:
    """All that was tried stays stale, so that the run fails again until its cause is gone."""
    tried = {**built, **{failure.name: failure.check_results for failure in failures}}
    for name, results in tried.items():
        # A warning is about the rows, so that of the published ones stays.
        latest = {result.name: replace(result, table=name) for result in results if result.level is not Level.WARNING}
        published = {result.name: result for result in read_check_results(warehouse, name)}
        save_check_results(warehouse, name, (published | latest).values())
    mark_stale(warehouse, tried)
    earlier = [failure for failure in read_failures(warehouse) if failure.table not in tried]
    save_failures(warehouse, [*earlier, *(Failure(f.name, f.failure, f.exit_status, now()) for f in failures)])
