"""Which of a file's earlier versions a new one was made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.files import File


@dataclass(frozen=True)
class Lineage:
    earlier: Sequence[File]
    base: list[File]
    """For a file that is saved again, its last version. For a correction, the versions whose records stand."""
    is_saved_again: bool
    companions: list[File]
    """The other versions that still have records on the same days."""
    amending: list[File]
    """The versions that may have changed what the base has."""


def lineage_of(feed: Feed, file: File, earlier: Sequence[File]) -> Lineage | None:
    """None if there is nothing to compare it with."""
    in_force, path = [other for other in earlier if other.is_in_force], file.version.source_file
    last = next((f for f in reversed(earlier) if f.version.source_file == path and f.merged_as != Action.OLDER), None)
    if feed.withdraws == "all":
        base, is_saved_again = in_force, False
    elif last and (not file.corrections or last.merged_as == Action.REPLACE):
        base, is_saved_again = [last], True
    else:
        sharing = [other for other in in_force if other.shares_a_day_with(file)]
        base, is_saved_again = sharing or [other for other in in_force if other.shares_a_day_with(in_force[-1])], False
    if not base:
        return None
    others = [other for other in earlier if other not in base]
    companions = [f for f in others if f.is_in_force and any(map(f.shares_a_day_with, [*base, file]))]
    amending = [f for f in others if f.position > base[-1].position or f.corrections > file.corrections]
    return Lineage(earlier, base, is_saved_again, companions, amending)
