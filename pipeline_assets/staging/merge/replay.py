"""Replaying linked files, earliest first, to find what each restates and what it withdraws."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from datetime import date
from operator import itemgetter

from pipeline_assets.declarations.columns import Day
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.merge.pairing import MAX_COMPARISONS, agreeing, pair_up
from pipeline_assets.staging.merge.records import File, Record
from pipeline_assets.staging.merge.ways import Way, ways_of
from pipeline_assets.storage.connection import Row

Part = tuple[File, date | None]
"""What "half" is validated over: one day of a file, or the whole file with no day."""


@dataclass(slots=True)
class _Restatement:
    earlier: Record
    way: Way
    was_a_choice: bool


class Replay:
    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.ways = ways_of(feed)
        self.positions = {column.name: position for position, column in enumerate(feed.stored)}
        self.signers = {way: self._signer(way) for way in self.ways}
        self.live: dict[Way, dict[Hashable, list[Record]]] = {way: defaultdict(list) for way in self.ways}
        self.logical_files: dict[str, list[File]] = defaultdict(list)
        self.dispositions: dict[Record, Row] = {}
        self.revived: list[Record] = []

    def add(self, file: File) -> None:
        restated, revived_before = self._restatements(file), len(self.revived)
        # A date put right counts towards a re-export, and stands only if there is one.
        re_exported = self._re_exported(file, restated, {})
        restated = {
            new: old
            for new, old in restated.items()
            if not old.way.fixes_dates or self._part(old.earlier) in re_exported
        }
        mended = self._unreadable_pairs(file, restated)
        re_exported = self._re_exported(file, restated, mended)

        saved = {record for old in restated.values() for record in old.earlier.story} | set(mended.values())
        for new, old in restated.items():
            self._restate(new, old)
        for new, error in mended.items():
            if not error.is_good and error.is_live:
                self._end(error, "closed", "the most like it", new)
        saved.update(self.revived[revived_before:])
        for earlier in dict.fromkeys(part[0] for part in re_exported):
            self._withdraw(earlier, file, re_exported, saved)
        self._close_dropped_errors(file, saved)

        self.logical_files[file.sheet.logical_file].append(file)
        for record in file.records:
            self._enter(record)

    def _enter(self, record: Record) -> None:
        record.story.append(record)
        for way, sign in self.signers.items():
            if (signature := sign(record)) is not None:
                self.live[way][signature].append(record)

    def _signer(self, way: Way) -> Callable[[Record], Hashable | None]:
        first, *others = (self.positions[name] for name in way.columns)
        pick = itemgetter(first, first, *others)

        def sign(record: Record) -> Hashable | None:
            values = pick(record.values)
            if None in values and not way.matches_nulls:
                return None
            return (record.file.sheet.logical_file, values) if way.versions_only else tuple(values)

        return sign

    def _restatements(self, file: File) -> dict[Record, _Restatement]:
        found: dict[Record, _Restatement] = {}
        taken: set[int] = set()
        for way in (way for way in self.ways if file.is_revision or not way.fixes_dates):
            for is_good in (True, False):
                alike = defaultdict(list)
                for new in file.records:
                    if new.is_good == is_good and new not in found:
                        alike[self.signers[way](new)].append(new)
                for signature in (signature for signature in alike if signature in self.live[way]):
                    live = self.live[way][signature] = [old for old in self.live[way][signature] if old.is_live]
                    free = [old for old in live if id(old.story) not in taken]
                    if way.is_key:
                        free = [old for old in free if old.is_good] or free
                    for new, old, was_a_choice in pair_up(alike[signature], free, self._permits(way)):
                        if id(old.story) not in taken:
                            taken.add(id(old.story))
                            found[new] = _Restatement(old, way, was_a_choice)
        return found

    def _permits(self, way: Way) -> Callable[[Record, Record], bool]:
        def may_pair(new: Record, old: Record) -> bool:
            if way.unless_differs:
                one, other = (record.values[self.positions[way.unless_differs]] for record in (new, old))
                return one is None or other is None or one == other
            if way.fixes_dates and new.file.rolls_on_from(old.file) and new.file.span and old.file.span:
                # What rolls off one end of an overlapping window is not what rolls on at the other.
                first, last = new.file.span[0], old.file.span[1]
                return not (new.day and old.day and old.day <= first <= last < new.day)
            return True

        return may_pair

    def _unreadable_pairs(self, file: File, restated: dict[Record, _Restatement]) -> dict[Record, Record]:
        """Between versions, pairs what is left where one side has no readable key. This ends only errors."""
        identity = [self.positions[name] for name in self.feed.identity]
        undated = [at for at in identity if not isinstance(self.feed.stored[at], Day)]

        def is_unreadable(record: Record) -> bool:
            return not record.is_good and any(record.values[at] is None for at in identity)

        def resembles(new: Record, old: Record) -> bool:
            readable = min(sum(value is not None for value in record.values) for record in (new, old))
            same_subject = undated and all(new.values[at] == old.values[at] is not None for at in undated)
            return bool(same_subject) or 2 * agreeing(new, old) > readable

        taken = {id(old.earlier.story) for old in restated.values()}
        later = [new for new in file.records if new not in restated] if file.is_revision else []
        versions = (
            [version for version in self.logical_files[file.sheet.logical_file] if version.live_count] if later else []
        )
        earlier = [old for version in versions for old in version.records if old.is_live and id(old.story) not in taken]
        pairs: dict[Record, Record] = {}
        for news, olds in ((later, filter(is_unreadable, earlier)), (filter(is_unreadable, later), earlier)):
            used = set(pairs.values())
            news, olds = [new for new in news if new not in pairs], [old for old in olds if old not in used]
            if 0 < len(news) * len(olds) <= MAX_COMPARISONS:
                pairs |= {new: old for new, old, _ in pair_up(news, olds, resembles)}
        return pairs

    def _part(self, record: Record) -> Part:
        return record.file, record.day if self.feed.withdraws == "by day" else None

    def _re_exported(
        self, file: File, restated: dict[Record, _Restatement], mended: dict[Record, Record]
    ) -> dict[Part, None]:
        """The parts of earlier files of which this file restates at least half."""
        if not file.is_revision:
            return {}
        counts: Counter[Part] = Counter()
        for old in restated.values():
            for record in old.earlier.story:
                counts.update({self._part(record), (record.file, None)})
        beyond_telling = Counter(part for old in mended.values() for part in {self._part(old), (old.file, None)})
        parts = {
            (earlier, day): None
            for (earlier, day), count in counts.items()
            if 2 * count >= (earlier.per_day[day] if day else len(earlier.records)) - beyond_telling[earlier, day]
        }
        # Errors with no day go when every day of their file does, or when it had nothing else.
        for earlier in self.logical_files[file.sheet.logical_file]:
            if earlier.per_day[None] and 2 * len(file.records) >= len(earlier.records) and self.feed.day:
                days = [day for day in earlier.per_day if day]
                if all((earlier, day) in parts for day in days):
                    parts[earlier, None] = None
        return parts

    def _restate(self, new: Record, restatement: _Restatement) -> None:
        story = new.story = restatement.earlier.story
        for old in [old for old in story if old.is_live]:
            if old.is_good and new.is_good:
                self._replace(old, new, restatement)
            elif not old.is_good and (new.is_good or old.file.sheet.logical_file == new.file.sheet.logical_file):
                self._end(old, "closed", restatement.way.wording, new)
        story[:] = [record for record in story if record.file.live_count]

    def _replace(self, old: Record, new: Record, restatement: _Restatement) -> None:
        guesses = self._guesses(new, old, restatement)
        self._end(old, "replaced", restatement.way.wording, new, guesses)
        if (
            any(guess.startswith("another") for guess in guesses)
            and old.file.sheet.logical_file != new.file.sheet.logical_file
        ):
            new.story, new.displaced = [], old
        elif new.day == old.day:
            new.displaced = old.displaced
        elif displaced := old.displaced:
            # It had taken another record's key only because its date was wrong.
            revived = replace(displaced, story=[], is_live=True)
            revived.file.records[revived.file.records.index(displaced)] = revived
            revived.file.live_count += 1
            del self.dispositions[displaced]
            self.revived.append(revived)
            self._enter(revived)

    def _close_dropped_errors(self, file: File, saved: set[Record]) -> None:
        """A file that is saved again with most of its good records has dealt with the bad lines that it drops."""
        for earlier in self.logical_files[file.sheet.logical_file]:
            if (
                earlier.live_count
                and earlier.sheet.source_file == file.sheet.source_file
                and not file.rolls_on_from(earlier)
            ):
                good = [record in saved for record in earlier.records if record.is_good]
                for old in earlier.records + earlier.conflicts if 2 * sum(good) > len(good) else ():
                    if old.is_live and not old.is_good and not old.has_rolled_off:
                        self._end(old, "closed", "a re-export leaves it out", file)

    def _guesses(self, new: Record, old: Record, restatement: _Restatement) -> list[str]:
        way, guesses = restatement.way, list[str]()
        if new.values == old.values:
            return guesses
        if way.fixes_dates or (new.day != old.day and not way.is_key):
            guesses.append("date put right")
        if restatement.was_a_choice:
            guesses.append("choice")
        for other in self.ways[self.ways.index(way) + 1 :]:
            pairs = [(new.values[self.positions[name]], old.values[self.positions[name]]) for name in other.columns]
            if not other.fixes_dates and all(a != b or a is None for a, b in pairs) and any(a != b for a, b in pairs):
                guesses.append(f"another {other.wording.removeprefix('same ')}")
        if not way.is_key and not new.file.is_revision:
            guesses.append("namesake" if way.versions_only else "renumbered")
        return guesses

    def _withdraw(self, earlier: File, file: File, parts: dict[Part, None], saved: set[Record]) -> None:
        if self.feed.withdraws == "never":
            return
        is_rolling = file.rolls_on_from(earlier)
        for old in earlier.records + earlier.conflicts:
            if not old.is_live or old in saved or self._part(old) not in parts:
                continue
            if (is_rolling or old.has_rolled_off) and old.day and file.span and old.day <= file.span[0]:
                old.has_rolled_off = True
            else:
                self._end(old, "withdrawn" if old.is_good else "closed", "a re-export leaves it out", file)

    def _end(
        self, old: Record, disposition: str, way: str, by: Record | File, guesses: list[str] | None = None
    ) -> None:
        old.is_live = False
        old.file.live_count -= 1
        row: Row = {
            "sheet_id": old.sheet_id,
            "source_line": old.line,
            "day": old.day,
            "disposition": disposition,
            "way": way,
        }
        if isinstance(by, File):
            row["by_sheet"] = by.sheet.sheet_id
        else:
            row |= {"by_sheet": by.sheet_id, "by_line": by.line, "differs": by.values != old.values, "guesses": guesses}
        self.dispositions[old] = row
