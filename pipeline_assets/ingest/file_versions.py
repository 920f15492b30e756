"""Which files are versions of one another, which only repeat another's bytes, and which of two is the later."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import pairwise

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import date_in_name, end_of_named_period, original_name, split_name
from pipeline_assets.storage.ledger import Proof, Status, Version

SIGNIFICANT_GAP = timedelta(minutes=1)
"""Files that are copied or cloned together get times that are closer than this, in any order."""


def logical_files(versions: Iterable[Version]) -> dict[str, str]:
    """For each path, the path of the file that it is a version of: its own, unless it is a `-corrected` file."""
    versions = sorted(versions, key=lambda version: version.source_file)
    copies = {version.sha256 for version in versions if version.status == "duplicate"}
    counting = {v.sha256: v.source_file for v in versions if v.sha256 in copies and v.status != "duplicate"}
    originals: dict[str, dict[str, str]] = defaultdict(dict)
    # A correction under a file's former name, or under the name of a copy of it, still corrects that file.
    for version in versions:
        original = counting.get(version.sha256, version.source_file)
        for name in (name for name in (*version.former_names, version.source_file) if not split_name(name)[1]):
            originals[_stem(name)].setdefault(_folder(name), original)
    for version in (v for v in versions if not v.corrections and v.status != "duplicate"):
        originals[_stem(version.source_file)][_folder(version.source_file)] = version.source_file

    def original_of(path: str) -> str:
        named = originals.get(_stem(path), {})
        only = next(iter(named.values())) if len(set(named.values())) == 1 else f"{_folder(path)}/{_stem(path)}"
        return named.get(_folder(path), only)

    corrected = {v.source_file: original_of(v.named_as) for v in versions if v.corrections}
    # If both were renamed, a later file may have the original's old name.
    moved = {_place(name): v for v in versions if not v.corrections for name in v.former_names}
    for version in (v for v in versions if v.stays_a_correction):
        if (first := moved.get(_place(version.named_as))) and first.arrived_in <= version.arrived_in:
            corrected[version.source_file] = first.source_file
    # A correction that was renamed can be corrected in its turn.
    return {v.source_file: v.source_file for v in versions} | {
        path: corrected.get(original, original) for path, original in corrected.items()
    }


def set_statuses(feed: Feed, versions: list[Version], in_folder: Mapping[str, Version | None]) -> None:
    """Whether a readable version is held is for staging to say."""
    mended = {v.id for v in versions if v.status == "discarded" and v.proof == Proof.CONTRADICTED and not v.refusal}
    copies = _copies(feed, [v for v in versions if not (v.is_forgotten or v.refusal or v.id in mended)])
    for version in versions:
        if version.is_forgotten:
            version.status, version.message = "forgotten", "Taken out with `pipeline forget`."
        elif version.refusal:
            is_open = in_folder.get(version.source_file) is version
            status: Status = "held" if version.needs_encoding else "refused"
            version.status, version.message = status if is_open else "discarded", version.refusal
        elif original := copies.get(version.id):
            version.status, version.message = "duplicate", f"It has the same bytes as {original.source_file}."
        elif version.status != "held" and version.id not in mended:
            version.status, version.message = "loaded", " ".join(version.warnings)
        if version.status != "loaded":
            version.counted_in = None


def later_of(one: Version, other: Version) -> Version | None:
    """Of two unrelated files. None if nothing tells, or if their names and their times disagree."""
    by_name = _later_by(
        one, other, date_in_name(one.source_file), date_in_name(other.source_file), timedelta.resolution
    )
    by_time = _later_by(one, other, modified_at(one), modified_at(other), SIGNIFICANT_GAP)
    if by_name and by_time and by_name is not by_time:
        return None
    by_arrival = max(one, other, key=lambda version: version.arrived_in) if one.arrived_in != other.arrived_in else None
    return by_name or by_time or by_arrival


def modified_at(version: Version) -> datetime | None:
    """In UTC. None for a time that lay in the future when the file was read."""
    moment = datetime(1970, 1, 1) + timedelta(microseconds=version.modified_ns // 1000)
    return moment if moment <= version.loaded_at + SIGNIFICANT_GAP else None


def snapshot_time(version: Version) -> datetime:
    """A list that is named after a month doesn't become a later one by being saved again."""
    saved = modified_at(version) or version.loaded_at
    return date_in_name(version.source_file) or min(saved, end_of_named_period(version.source_file) or saved)


def _later_by(
    one: Version, other: Version, ours: datetime | None, theirs: datetime | None, gap: timedelta
) -> Version | None:
    return None if not (ours and theirs and abs(ours - theirs) >= gap) else one if ours > theirs else other


def _stem(path: str) -> str:
    return split_name(path)[0].casefold()


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _place(path: str) -> tuple[str, str]:
    return _folder(path), _stem(path)


def _copies(feed: Feed, readable: list[Version]) -> dict[int, Version]:
    """For each version that only repeats another's bytes, by its id, the one that counts in its place.

    The first counts, so that a stray copy undoes nothing. But bytes that revise their own file, as when
    a correction is taken back, count there.
    """
    named, same_bytes = defaultdict(list), defaultdict(list)
    for version in sorted(readable, key=lambda v: (v.arrived_in, v.corrections, v.version)):
        named[_place(version.source_file)].append(version)
        # Two turbines can have the same log, told apart by the files' names alone.
        constants = frozenset((s.column, s.constant) for sheet in version.sheets for s in sheet.sources if s.constant)
        name = feed.is_told_by_file_name and original_name(version.source_file)
        same_bytes[version.sha256, constants, name].append(version)
    revisions = {
        later.id
        for versions in named.values()
        for earlier, later in pairwise(versions)
        if later.sha256 != earlier.sha256 and (later.version > 1 or later.corrections)
    }
    copies = {}
    for group in (group for group in same_bytes.values() if len(group) > 1):
        # A file manager keeps the time, and gives the copy the longer name.
        first = min(group, key=lambda v: (v.id not in revisions, v.arrived_in, v.modified_ns, len(v.source_file)))
        for version in (v for v in group if v is not first and v.id not in revisions):
            is_earlier_version = first.id in revisions and _place(version.source_file) == _place(first.source_file)
            is_new_snapshot = (
                feed.withdraws == "all" and abs(snapshot_time(version) - snapshot_time(first)) >= SIGNIFICANT_GAP
            )
            if not is_earlier_version and not is_new_snapshot:
                copies[version.id] = first
    return copies


def version_with(versions: list[Version], sha256: str) -> Version | None:
    """The version that a file with these bytes already is: the last, or the last that was read."""
    for version in reversed(versions):
        if version.sha256 == sha256:
            return version
        if version.sheets or not version.refusal:
            break
    return None
