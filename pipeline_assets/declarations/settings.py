"""What `pipeline.toml` may say."""

import re
from datetime import date, timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from pipeline_assets.errors import UsageError, suggest

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal[".", ","]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; write it like Europe/Copenhagen") from None
    return name


def _usable_format(pattern: str) -> str:
    codes = set(re.findall(r"%[-.:]?(.?)", pattern))
    if unknown := codes - set("YymdejbBaAHIMSfpzFTRs%"):
        raise ValueError(f"%{min(unknown)} is not a date code; write it like %d/%m/%Y %H:%M")
    has_date = codes & set("Fs") or (codes & set("Yy") and ("j" in codes or (codes & set("mbB") and codes & set("de"))))
    if not has_date or bool(codes & set("HI")) != ("M" in codes) or ("I" in codes) != ("p" in codes):
        raise ValueError("it needs a year, a month and a day, minutes with hours, and %p with %I")
    return pattern


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding; write it like cp1250") from None
    return name


def _pattern_with_groups(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groupindex
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    if not groups:
        raise ValueError("it needs a group that is named after a column, such as (?P<turbine_id>T[0-9]+)")
    return pattern


Model = TypeVar("Model", bound=BaseModel)
Pattern = Annotated[str, AfterValidator(_pattern_with_groups)]
Texts = Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], Field(min_length=1)]
TimeZone = Annotated[str, AfterValidator(_known_zone)]
Share = Annotated[float, Field(gt=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Settings(Section):
    """A business's own section. A subclass may change the defaults and add settings, which SQL reads as `$name`."""

    timezone: TimeZone = Field(default="UTC", description="The zone of times that carry no offset.")
    schedule_hour: int = Field(default=6, ge=0, le=23, description="The hour of the daily run.")
    schedule_timezone: TimeZone | None = Field(default=None, description="The zone of that hour, if not `timezone`.")
    date_order: DateOrder | None = Field(default=None, description="How to read 03/04/24, where no layout says.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, where no layout says.")
    first_day: date = Field(default=date(2024, 1, 1), description="The first partition. Earlier records are rejected.")


class Layout(Section):
    """How some of a feed's files differ from the usual."""

    feed: str
    files: str = "*"
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    escape: Literal["\\"] | None = None
    short_lines: bool | None = None
    sheets: str | list[str] = []
    header_rows: Annotated[int, Field(ge=0, le=10)] | None = None
    not_totals: list[str] = []
    fill_down: list[str] = []
    keep: dict[str, Texts] = {}
    drop: dict[str, Texts] = {}
    struck: Literal["count", "leave-out"] | None = None
    unpivot: dict[str, Pattern] = {}
    columns: dict[str, str | Texts] = {}
    units: dict[str, str] = {}
    from_name: Pattern | None = None
    from_sheet: Pattern | None = None
    constants: dict[str, str | int | float | date] = {}
    nulls: Texts = []
    values: dict[str, dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]]] = {}
    negative: Literal["DR", "CR"] | None = None
    date_format: Annotated[str, AfterValidator(_usable_format)] | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    timezone: TimeZone | None = None
    stamps: Literal["start", "end"] = "start"

    def covers(self, path_in_feed: str) -> bool:
        path, pattern = path_in_feed.casefold(), self.files.casefold()
        return fnmatchcase(path if "/" in pattern else path.rpartition("/")[2], pattern)

    def in_name(self, source_file: str) -> dict[str, str]:
        """The values that `from_name` finds. With a `/` in it, it is looked for in the path in the feed's folder."""
        path = source_file.split("/", 2)[-1]
        return _groups(self.from_name, path if "/" in (self.from_name or "") else path.rpartition("/")[2])

    def in_sheet_name(self, name: str) -> dict[str, str]:
        return _groups(self.from_sheet, name)


def _groups(pattern: str | None, text: str) -> dict[str, str]:
    found = re.search(pattern, text, re.IGNORECASE) if pattern else None
    return found.groupdict("") if found else {}


class Monitoring(Section):
    history_days: int = Field(default=14, ge=5, description="How many earlier days a day is compared with.")
    recent_days: int = Field(default=30, ge=1, description="How many of the newest days are watched.")
    count_ratio: Share = Field(
        default=0.6, description="A row count this share of the usual, or its inverse, is unusual."
    )
    null_share_rise: Share = Field(default=0.2, description="So is a share of empty values this far above the usual.")
    reject_share_rise: Share = Field(
        default=0.05, description="So is a share of rejected records this far above the usual."
    )
    mean_deviations: float = Field(default=6, gt=0, description="So is a mean this many standard deviations off.")
    version_spike: int = Field(
        default=5, ge=1, description="So many new history versions in a day, and thrice the usual."
    )
    stall_hours: float = Field(
        default=48, gt=0, description="A daily feed whose newest day stands this long has stalled."
    )
    quarterly_stall_days: float = Field(default=120, gt=0, description="The same for a quarterly feed.")

    def stall_limit(self, arrives: str) -> timedelta | None:
        """How long a feed may go without a new day. One that arrives irregularly never stalls."""
        limits = {"daily": timedelta(hours=self.stall_hours), "quarterly": timedelta(days=self.quarterly_stall_days)}
        return limits.get(arrives)


class Running(Section):
    quiet_seconds: float = Field(default=20, ge=0, description="Schedules and sensors read a file once it is this old.")
    wait_seconds: float = Field(
        default=300, ge=0, description="How long to wait for a program that has the warehouse open."
    )
    fetch_minutes: float = Field(default=15, gt=0, description="How often Dagster fetches each source.")
    memory_mb: int = Field(default=800, ge=200, description="The memory that DuckDB may use before it spills to disk.")


class Alerts(Section):
    urls: list[str] = Field(default=[], description="Apprise addresses that are told of failed runs and new warnings.")


def validated(model: type[Model], given: Any, place: str) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            setting = ".".join(map(str, error["loc"][:2]))
            if error["type"] == "extra_forbidden":
                problems.append(f"{place} has no setting {setting}. {suggest(setting, model.model_fields)}")
            else:
                problems.append(f"{place} {setting}: {error['msg'].removeprefix('Value error, ')}.")
        raise UsageError(" ".join(problems)) from None
