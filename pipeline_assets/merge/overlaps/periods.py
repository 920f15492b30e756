"""When a download that replaces its whole period is asked about."""

from pipeline_assets.merge.doubts import OverlapDoubt
from pipeline_assets.merge.overlaps.answers import Doubt
from pipeline_assets.merge.overlaps.pair import OverlapPair, Side, opposite
from pipeline_assets.merge.questions import name_of
from pipeline_assets.merge.shares import is_few, is_most
from pipeline_assets.sql import is_among
from pipeline_assets.wording import counted


def differ_within_period(pair: OverlapPair) -> bool:
    sides: tuple[Side, ...] = ("old", "new")
    left = (f"{side}_left where is_good and {pair.in_period_of(opposite(side))}" for side in sides)
    return any(map(pair.comparison.count, left))


def period_doubt(pair: OverlapPair, winner: Side, is_one_export: bool) -> Doubt | None:
    comparison, other_name = pair.comparison, name_of(pair.other, pair.file)
    loser, span = opposite(winner), pair.spans[winner]
    inside = f"is_good and is_live and {pair.in_period_of(winner)}"
    if not span or not (had := comparison.count(f"{loser}_records where {inside}")):
        return None
    lacking = comparison.lacking(loser, inside)
    # Two tills' rows may well differ in one value only, so between unlike names that is no pair.
    unlike = lacking if is_one_export else comparison.count(f"{loser}_left where {inside}")
    if is_most(unlike, had) and not (pair.feed.within or pair.have_counted):
        return Doubt(
            OverlapDoubt.OTHER_ACCOUNT,
            f"shares days with {other_name}, but not {unlike:,} of the {counted(had, 'record')} that would "
            "go. If these are two accounts, name the column that tells them apart in within",
        )
    on_edges = comparison.lacking(loser, f"{inside} and {is_among('day', (moment.date() for moment in span))}")
    if not lacking or (not on_edges and lacking < had and (lacking == 1 or is_few(lacking, had))):
        return None
    days, records = f"from {span.first:%d %b %Y} to {span.last:%d %b %Y}", counted(lacking, "record")
    if winner == "new":
        return Doubt(
            OverlapDoubt.LACKS_IN_PERIOD,
            f"runs {days}, but lacks {records} that {other_name} has for those days",
        )
    return Doubt(
        OverlapDoubt.LACKS_IN_PERIOD,
        f"has {records} that the later {other_name} lacks, though that runs {days}",
    )
