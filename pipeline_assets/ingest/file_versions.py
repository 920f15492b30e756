"""Which versions of which files count, and which is later. It depends on names and times, never on arrival."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from pipeline_assets.storage.ledger import Version

_CORRECTED = re.compile(r"[-_ ]+corrected(?:[-_ ]*(\d{1,4}))?$", re.IGNORECASE)


@dataclass(frozen=True)
class RankedVersion:
    version: Version
    logical_file: str
    """Shared by the versions of one name."""
    is_corrected: bool
    is_saved_again: bool


@cache
def split_name(source_file: str) -> tuple[str, int]:
    """A file's name without folder, extension or `-corrected`, and how many times over it is corrected."""
    name = source_file.rpartition("/")[2]
    stem, corrections = name.rpartition(".")[0] or name, 0
    while found := _CORRECTED.search(stem):
        stem, corrections = stem[: found.start()], corrections + max(1, int(found[1] or 1))
    return stem, corrections


def set_statuses(versions: list[Version], in_folder: Mapping[str, Version | None]) -> None:
    copies = _copies(_readable(versions))
    for version in versions:
        if version.is_forgotten:
            version.status, version.message = "forgotten", "Taken out with `pipeline forget`."
        elif version.refusal:
            is_open = in_folder.get(version.source_file) is version
            version.status, version.message = "refused" if is_open else "discarded", version.refusal
        elif original := copies.get(id(version)):
            version.status, version.message = "duplicate", f"It has the same bytes as {original.source_file}."
        else:
            version.status, version.message = "loaded", " ".join(version.warnings)


def ranked_versions(versions: list[Version]) -> list[RankedVersion]:
    """The versions that count, earliest first."""
    ordered = _readable(versions)
    copies = _copies(ordered)
    # The correction of a name that is only a copy, as after a rename, corrects the original.
    names = {_logical_file(v) for v in ordered if id(v) not in copies and not split_name(v.source_file)[1]}
    originals = {
        _logical_file(v): _logical_file(copies[id(v)])
        for v in ordered
        if id(v) in copies and _logical_file(v) not in names
    }
    paths: set[str] = set()
    found = []
    for version in ordered:
        if version.status == "loaded":
            logical_file, is_corrected = (
                originals.get(_logical_file(version), _logical_file(version)),
                split_name(version.source_file)[1] > 0,
            )
            found.append(
                RankedVersion(version, logical_file, is_corrected, is_saved_again=version.source_file in paths)
            )
        paths.add(version.source_file)
    return found


def _logical_file(version: Version) -> str:
    return split_name(version.source_file)[0].casefold()


def _readable(versions: list[Version]) -> list[Version]:
    def order(version: Version) -> tuple[int, int, str, str, int]:
        stem, corrections = split_name(version.source_file)
        return corrections, version.modified_ns, stem, version.source_file, version.version

    return sorted((version for version in versions if not version.is_forgotten and not version.refusal), key=order)


def _copies(ordered: list[Version]) -> dict[int, Version]:
    """For each version that only repeats another's bytes, by its `id`, the one that counts in its place.

    The earliest counts, so that a stray copy undoes nothing. But bytes that revise their own file, as when
    a correction is taken back, count there.
    """
    logical_files, same_bytes = defaultdict(list), defaultdict(list)
    for version in ordered:
        logical_files[_logical_file(version)].append(version)
        same_bytes[version.sha256].append(version)
    revisions = {
        id(later)
        for logical_file in logical_files.values()
        for earlier, later in pairwise(logical_file)
        if _revises(later, earlier)
    }
    copies = {}
    for group in same_bytes.values():
        # A file manager keeps the time, and gives the copy the longer name.
        original = min(group, key=lambda v: (id(v) not in revisions, v.modified_ns, len(split_name(v.source_file)[0])))
        logical_file = _logical_file(original)
        first = next(version for version in group if _logical_file(version) == logical_file)
        for version in group:
            if version is not first and not (id(version) in revisions and _logical_file(version) == logical_file):
                copies[id(version)] = first
    return copies


def _revises(later: Version, earlier: Version) -> bool:
    corrections, before = split_name(later.source_file)[1], split_name(earlier.source_file)[1]
    return corrections > before or (later.sha256 != earlier.sha256 and (later.version > 1 or corrections > 0))
