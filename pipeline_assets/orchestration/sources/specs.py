"""Each source as an asset upstream of its raw table, with its checks, and the job that fetches it."""

import re
from typing import Any

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.sources import Address, Source
from pipeline_assets.fetch.health import feed_of
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.formatting import markdown_text
from pipeline_assets.storage.check_results import CheckSpec, Level

SOURCE_ANSWERS = CheckSpec("source_answers", "The last fetch got all that was new.", Level.ERROR)
SOURCE_DELIVERS = CheckSpec("source_delivers", "New files keep coming, and no sender's are withheld.", Level.WARNING)
CHECKS = (SOURCE_ANSWERS, SOURCE_DELIVERS)


def source_key(business: BusinessContext, source: Source) -> dg.AssetKey:
    """Dagster's names are of ASCII letters and digits, so two that then read alike get a mark each."""

    def name_of(one: Source) -> str:
        return re.sub("[^A-Za-z0-9]+", "_", f"source_{feed_of(business, one).suffix}_{one.folder}").rstrip("_")

    is_shared = [*map(name_of, business.sources)].count(name := name_of(source)) > 1
    return dg.AssetKey([business.name, f"{name}_{fingerprint(source.path)[:6]}" if is_shared else name])


def source_specs(business: BusinessContext) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            source_key(business, source),
            description=markdown_text(f"The files at {source.label}, copied to materials/{source.path}/."),
            group_name=business.name,
            kinds={Address.parse(source.url).kind.value} if source.url else set(),
            tags={"layer": "source"},
            metadata={"minutes between fetches": minutes_between_fetches(business, source)},
            code_version="1",
            skippable=True,
        )
        for source in business.sources
    ]


def source_checks(business: BusinessContext) -> list[dg.AssetCheckSpec]:
    """None is blocking: the other sources' files are still loaded."""
    return [
        dg.AssetCheckSpec(check.name, asset=source_key(business, source), description=check.description)
        for source in business.sources
        for check in CHECKS
    ]


def fetch_job(business: BusinessContext) -> Any:
    return dg.define_asset_job(
        f"fetch_{business.name}",
        selection=dg.AssetSelection.assets(*(source_key(business, source) for source in business.sources)),
        description=f"Copies what is new at the sources of {business.name}. Its file sensor then loads it.",
        executor_def=dg.in_process_executor,
    )


def minutes_between_fetches(business: BusinessContext, source: Source) -> float:
    return source.fetch_minutes or business.running.fetch_minutes
