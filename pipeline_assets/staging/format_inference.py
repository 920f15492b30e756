"""Settling how each file writes its dates and numbers, or finding that nothing settles it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal, NamedTuple

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.questions import FLIP, SIGN_OF
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import date_in_name
from pipeline_assets.readers.values.evidence import Votes
from pipeline_assets.storage.ledger import Source, StoredSheet, Version
from pipeline_assets.storage.partition_state import UNDATED
from pipeline_assets.storage.staged_sheets import StagedSheet

Setting = Literal["date_order", "decimal"]

CHOICES: dict[Setting, tuple[str, str]] = {"date_order": ("day-first", "month-first"), "decimal": (".", ",")}
MARK_ANSWERS = {"decimal-point": ".", "decimal-comma": ","}
SIDE_ANSWERS = {"dr-negative": "DR", "cr-negative": "CR"}
_MOST_DOUBTFUL_PER_VOTE: dict[Setting, int] = {"date_order": 2, "decimal": 1}


class SourceFormat(NamedTuple):
    """All that it takes to read a sheet's text as values. Sheets that share one are read together."""

    form: str
    header: tuple[str, ...]
    sources: tuple[Source, ...]
    date_order: str
    decimal: str
    date_format: str
    timezone: str
    stamps_mark_end: bool
    usual_interval: int | None
    """Seconds between readings in the feed's other files."""
    negative: str
    """DR or CR, if anything says which."""
    nulls: tuple[str, ...]
    meanings: tuple[tuple[str, str, str], ...]
    """A column, a word of the file's own, and what it means."""

    def meanings_in(self, column: str) -> dict[str, str]:
        return {word: meaning for name, word, meaning in self.meanings if name == column}

    def as_it_matters_to(self, sheet: StagedSheet) -> "SourceFormat":
        """Without the choices that make no difference to a sheet, so that changing them doesn't read it again."""
        return self._replace(
            date_order=self.date_order if any(sheet.date_votes) or sheet.short_dates else "",
            decimal=self.decimal if any(sheet.number_votes) else "",
            negative=self.negative if sheet.has_sides else "",
            usual_interval=None if sheet.own_interval else self.usual_interval,
        )


class FormatInference:
    """What a feed's settings, answers and files say of each file."""

    def __init__(
        self,
        context: BusinessContext,
        feed: Feed,
        answers: Answers,
        versions: Sequence[Version],
        sheets: Iterable[StagedSheet],
    ) -> None:
        self.context, self.feed, self.answers = context, feed, answers
        self.sheets: dict[int, list[StagedSheet]] = defaultdict(list)
        for sheet in sheets:
            self.sheets[sheet.file_id].append(sheet)
        self._layouts = {version.id: context.layout_for(feed, version.source_file) for version in versions}
        self._votes = {
            "date_order": {v.id: Votes.total(s.date_votes for s in self.sheets[v.id]) for v in versions},
            "decimal": {v.id: Votes.total(s.number_votes for s in self.sheets[v.id]) for v in versions},
        }
        self.settled: dict[Setting, dict[int, str | None]] = {}
        self.borrowed: dict[Setting, dict[int, str]] = {setting: {} for setting in CHOICES}
        """The readings that came from other files. Once such a file counts, the ledger keeps its reading."""
        self.maybe_year_first = self._maybe_year_first(versions)
        for setting in CHOICES:
            self._settle(setting, versions)
        self.usual_interval = None
        if intervals := [s.own_interval for of_file in self.sheets.values() for s in of_file if s.own_interval]:
            from pipeline_assets.staging.timestamps import usual_interval  # Loads Polars.

            self.usual_interval = usual_interval(intervals)

    def of(self, version: Version, sheet: StoredSheet) -> SourceFormat:
        """Where nothing is settled yet, a sheet is read the likelier way, to see what its values say."""
        layout = self._layouts[version.id]
        return SourceFormat(
            sheet.form,
            tuple(sheet.header),
            sources_of(self.feed, self.answers, version, sheet),
            date_order=self.settled["date_order"][version.id] or "day-first",
            decimal=self.settled["decimal"][version.id] or ".,"[sheet.form == ";"],
            date_format=layout.date_format or "",
            timezone=layout.timezone or self.context.settings.timezone,
            stamps_mark_end=layout.stamps == "end",
            usual_interval=self.usual_interval if layout.stamps == "end" else None,
            negative=self._negative(version),
            nulls=tuple(layout.nulls),
            # A private feed's words were translated as they were stored.
            meanings=()
            if self.feed.is_private
            else tuple((n, *pair) for n, own in layout.values.items() for pair in own.items()),
        )

    def open_setting(self, version: Version) -> Setting | Literal["negative"] | None:
        """The first that nothing settles, though a value of the file depends on it."""
        for setting in CHOICES:
            if self.settled[setting][version.id] is None and self._matters(setting, version):
                return setting
        has_sides = any(sheet.has_sides for sheet in self.sheets[version.id])
        return "negative" if has_sides and not self._negative(version) else None

    def _negative(self, version: Version) -> str:
        """It is asked once: the feed's first answer stands for every file that has none of its own."""
        first = (answer.answer for answer in self.answers.all if answer.question == "negative")
        answer = setting_value(self.answers.choice(version, "negative") or next(first, None))
        proved = next((sheet.proved_negative for sheet in self.sheets[version.id]), "")
        return self._layouts[version.id].negative or answer or proved

    def votes(self, setting: Setting, version: Version) -> Votes:
        return self._votes[setting][version.id]

    def _settle(self, setting: Setting, versions: Sequence[Version]) -> None:
        declared = {version.id: self._declared(setting, version) for version in versions}
        own = {version.id: self._shown_by_values(setting, version) for version in versions}
        undeclared = [version for version in versions if not declared[version.id]]
        agreed = _agreed(own[version.id] for version in undeclared)
        usual = _agreed(own[version.id] for version in undeclared if not self._may_be_typo(setting, version))
        has_points_among_semicolons = any(own[v.id] == "." and _has_semicolons(v) for v in undeclared)
        settled = self.settled[setting] = {}
        last_version: dict[str, str] = {}
        saved_before: dict[str, Version] = {}
        for version in versions:
            is_year_open = setting == "date_order" and version.id in self.maybe_year_first
            by_form = "." if setting == "decimal" and self._has_plain_points(version) else None
            reading = None if is_year_open else own[version.id] or by_form
            expected = last_version.get(version.source_file) or usual or by_form
            if own[version.id] and expected not in (None, reading) and self._may_be_typo(setting, version):
                reading = None
            if reading == "." and _has_semicolons(version) and self._looks_grouped(version):
                reading = None  # Another column's points, as in the time 14.30, say nothing of it.
            reading = declared[version.id] or reading
            reading = reading or getattr(version, setting) or setting_value(self.answers.choice(version, setting))
            votes = self.votes(setting, version)
            if not (reading or is_year_open or votes.usual or votes.other):
                reading = last_version.get(version.source_file, agreed)
                if reading and votes.doubtful and setting == "date_order":
                    is_unlikely = self._speaks_against(reading, version, saved_before.get(version.source_file))
                    reading = None if is_unlikely else reading
                if reading == "." and _has_semicolons(version) and not has_points_among_semicolons:
                    reading = None
                if reading and votes.doubtful:
                    self.borrowed[setting][version.id] = reading
            settled[version.id], saved_before[version.source_file] = reading, version
            if reading and self._matters(setting, version):
                last_version[version.source_file] = reading

    def _has_plain_points(self, version: Version) -> bool:
        votes = self.votes("decimal", version)
        is_in_doubt = self._looks_grouped(version) and not (votes.usual or votes.other)
        return any(sheet.form == "," for sheet in version.sheets) and not is_in_doubt

    def _looks_grouped(self, version: Version) -> bool:
        """A file that counts already goes on being read as it is."""
        is_open = version.counted_in is None or version.decimal or self.answers.choice(version, "decimal")
        return bool(is_open) and any(sheet.looks_grouped for sheet in self.sheets[version.id])

    def _speaks_against(self, order: str, version: Version, before: Version | None) -> bool:
        """Whether the other order fits better: its name's date, its last version's days, or days of one month."""
        as_read = ((day, sheet.date_order) for sheet in self.sheets[version.id] for day in sheet.days if day != UNDATED)
        ours = {day if read_with == order else _turned(day) for day, read_with in as_read}
        theirs, named = set(map(_turned, ours)), date_in_name(version.source_file)
        if named and len(fitting := [days for days in (ours, theirs) if named.date() in days]) == 1:
            return fitting[0] is theirs
        known = {day for sheet in (self.sheets[before.id] if before else ()) for day in sheet.days}
        is_one_month = len({day.month for day in theirs}) == 1 < len({day.month for day in ours})
        return is_one_month or len(theirs & known) > len(ours & known)

    def _declared(self, setting: Setting, version: Version) -> str | None:
        layout = self._layouts[version.id]
        answer = next((setting_value(given.answer) for given in self.answers.given(version, [setting])), None)
        reading: str | None = getattr(layout, setting) or answer or getattr(self.context.settings, setting)
        return reading

    def _shown_by_values(self, setting: Setting, version: Version) -> str | None:
        """Where both ways are in real use in one file, a value that reads both ways could be either."""
        votes = self.votes(setting, version)
        is_mixed = votes.doubtful and 10 * min(votes.usual, votes.other) > votes.usual + votes.other
        return None if is_mixed else votes.winner(*CHOICES[setting])

    def _may_be_typo(self, setting: Setting, version: Version) -> bool:
        """Whether a few values of a new file would decide how many more are read, as one `12,50` among `1,200`s."""
        votes = self.votes(setting, version)
        deciding = max(votes.usual, votes.other)
        return version.counted_in is None and votes.doubtful > _MOST_DOUBTFUL_PER_VOTE[setting] * deciding

    def _matters(self, setting: Setting, version: Version) -> bool:
        return any(self.votes(setting, version)) or (setting == "date_order" and version.id in self.maybe_year_first)

    def _maybe_year_first(self, versions: Sequence[Version]) -> set[int]:
        """25/03/01 and 25/03/02 are likelier two days of one year than one day of two years."""
        dates = {
            v.id: found for v in versions if (found := {d for sheet in self.sheets[v.id] for d in sheet.short_dates})
        }
        is_feed_open = _looks_year_first(set().union(*dates.values())) or any(
            answer.answer == "year-first" for answer in self.answers.all
        )
        return {
            version.id
            for version in versions
            if version.id in dates
            and (
                _looks_year_first(dates[version.id])
                or (version.counted_in is None and (is_feed_open or _is_named_year_first(version, dates[version.id])))
            )
        }


def sources_of(feed: Feed, answers: Answers, version: Version, sheet: StoredSheet) -> tuple[Source, ...]:
    """With the factor -1 for each column whose signs an answer has turned round."""
    flipped = {answer.question for answer in answers.about(version) if answer.answer == FLIP}

    def turned(source: Source) -> Source:
        unit = source.unit or (feed.column(source.column).unit if source.factor == 1 else None)
        return source._replace(factor=-source.factor, unit=unit)

    return tuple(turned(s) if flipped and SIGN_OF + s.column in flipped else s for s in sheet.sources)


def setting_value(answer: str | None) -> str | None:
    """The answer `decimal-comma` is the setting `,`."""
    return answer and (MARK_ANSWERS | SIDE_ANSWERS).get(answer, answer)


def _has_semicolons(version: Version) -> bool:
    """A program that separates with them mostly does so because the comma is its decimal mark."""
    return any(sheet.form == ";" for sheet in version.sheets)


def _turned(day: date) -> date:
    return day.replace(month=day.day, day=day.month) if day.day <= 12 else day


def _agreed(readings: Iterable[str | None]) -> str | None:
    """The one reading of all the files that show any."""
    shown = set(filter(None, readings))
    return shown.pop() if len(shown) == 1 else None


def _looks_year_first(short_dates: set[int]) -> bool:
    firsts, lasts = {ends // 100 for ends in short_dates}, {ends % 100 for ends in short_dates}
    return len(lasts) > len(firsts) > 0 and max(firsts) - min(firsts) <= 1


def _is_named_year_first(version: Version, short_dates: set[int]) -> bool:
    """As `25/03/14` is in `sales-2025-03-14.csv`."""
    if not (named := date_in_name(version.source_file)):
        return False
    return named.year % 100 * 100 + named.day in short_dates and named.day * 100 + named.year % 100 not in short_dates
