"""Fetching a business's sources, and telling the owner of those that fail or have gone quiet."""

from collections.abc import Callable, Sequence
from functools import cache
from multiprocessing.pool import ThreadPool

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.sources import Source
from pipeline_assets.fetch.fetcher import Fetched, fetch_source
from pipeline_assets.fetch.health import feed_of
from pipeline_assets.ingest.stored_names import StoredNames
from pipeline_assets.progress import Logger, Progress
from pipeline_assets.service.alerts import alert
from pipeline_assets.storage.erasures import Erasures
from pipeline_assets.storage.ledger import read_ledger
from pipeline_assets.storage.snapshots import published_state

_SOURCES_AT_ONCE = 8


def fetch_sources(
    context: BusinessContext, sources: Sequence[Source], log: Logger, progress: Progress
) -> list[Fetched]:
    """Side by side, so that one that is slow or down holds up no other."""
    with published_state(context, log) as warehouse:
        names = {source.feed: StoredNames(warehouse, context, feed_of(context, source)) for source in sources}

    def fetch(source: Source) -> Fetched:
        stored = names[source.feed]
        is_unwanted = _taken_out(context, feed_of(context, source), stored.erasures, log)
        return fetch_source(context, source, is_unwanted, stored.origin, log, progress)

    with ThreadPool(_SOURCES_AT_ONCE) as pool:  # Unlike an executor's, its threads don't hold up a Ctrl-C.
        fetched = pool.map(fetch, sources, chunksize=1)
    alert(context, {f"source {one.source.folder}": one.source.problems for one in fetched}, log)
    return fetched


def _taken_out(context: BusinessContext, feed: Feed, erasures: Erasures, log: Logger) -> Callable[[str], bool]:
    """Whether these bytes were erased or forgotten, under whichever name they come now."""

    @cache
    def forgotten() -> set[str]:
        with published_state(context, log) as warehouse:
            versions = read_ledger(warehouse, feed)
        return {v.sha256 for v in versions if v.is_forgotten} - {v.sha256 for v in versions if not v.is_forgotten}

    return lambda sha256: erasures.has("bytes", sha256) or sha256 in forgotten()
