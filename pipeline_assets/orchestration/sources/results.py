"""A fetch, as Dagster's results."""

from collections.abc import Generator, Iterator
from typing import Any

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.fetch.health import SourceStatus, source_status
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.formatting import markdown_text
from pipeline_assets.orchestration.sources.specs import SOURCE_ANSWERS, SOURCE_DELIVERS, source_key
from pipeline_assets.progress import every_few_seconds
from pipeline_assets.service.fetching import fetch_sources
from pipeline_assets.storage.check_results import Level
from pipeline_assets.wording import listed

_MOST_NAMES = 20


def fetch_selected(
    context: dg.AssetExecutionContext, loaded: BusinessContext, business: BusinessContext
) -> Generator[Any, None, list[str]]:
    """Reports each source that is selected, and returns the failures. `loaded` is what the definitions were made of."""
    keys = {source.path: source_key(loaded, source) for source in loaded.sources}
    current = {source.path: source for source in business.sources}
    selected = [path for path, key in keys.items() if key in context.selected_asset_keys]
    if gone := [path for path in selected if path not in current]:
        raise PipelineError(f"{business.name} no longer has a source for {gone[0]}. Reload the definitions.")
    log, sources = context.log, [current[path] for path in selected]
    fetched = fetch_sources(business, sources, log.info, every_few_seconds(log.info)) if sources else []
    for one in fetched:
        # Names go to the log, which an erasure searches, and not to the asset's metadata.
        for label, names in (("Fetched", one.files), ("Passed over", one.passed_over)):
            if names:
                log.info(f"{label}: {listed(names, _MOST_NAMES)}")
        for name in one.unfinished:
            log.warning(f"{name} is still being written at {one.source.address}, and waits for the next fetch.")
        if not one.source.failure:
            yield _materialization(keys[one.source.folder], one.source, one.files)
    statuses = {one.source.folder: one.source for one in fetched}
    for path in (path for path in keys if path in current):
        results = _check_results(keys[path], statuses.get(path) or source_status(business, current[path]))
        yield from (result for key, result in results if key in context.selected_asset_check_keys)
    return [one.source.failure for one in fetched if one.source.failure]


def _materialization(key: dg.AssetKey, status: SourceStatus, files: list[str]) -> dg.MaterializeResult[Any]:
    """Its version changes only with a new file, so that a fetch of nothing leaves the tables in sync."""
    metadata = {"new files": len(files), "passed over": status.passed_over_count}
    version = dg.DataVersion(fingerprint(status.delivered_at))
    return dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)


def _check_results(key: dg.AssetKey, status: SourceStatus) -> Iterator[tuple[dg.AssetCheckKey, dg.AssetCheckResult]]:
    for check, problems in ((SOURCE_ANSWERS, [*filter(None, [status.failure])]), (SOURCE_DELIVERS, status.warnings)):
        result = dg.AssetCheckResult(
            asset_key=key,
            check_name=check.name,
            passed=not problems,
            severity=dg.AssetCheckSeverity.WARN if check.level is Level.WARNING else dg.AssetCheckSeverity.ERROR,
            description=markdown_text(problems[0]) if problems else None,
            metadata={"problems": len(problems), "what is wrong": _listing(problems)} if problems else {},
        )
        yield dg.AssetCheckKey(key, check.name), result


def _listing(texts: list[str]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md("\n".join(f"- {markdown_text(text)}" for text in texts))
