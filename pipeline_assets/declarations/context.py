"""One business in one home, with its settings: all that the engine needs to know."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import reduce
from importlib import import_module
from inspect import get_annotations
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from pipeline_assets.declarations.business import Business
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Alerts, Layout, Monitoring, Running, Settings
from pipeline_assets.home import Home
from pipeline_assets.sql import literal, with_sql

if TYPE_CHECKING:
    from pipeline_assets.declarations.sources import Source


@dataclass(frozen=True)
class BusinessContext:
    name: str
    business: Business
    folder: Path
    """Where its declarations and SQL are."""
    package: str
    home: Home
    settings: Settings
    layouts: Sequence[Layout] = ()
    monitoring: Monitoring = field(default_factory=Monitoring)
    running: Running = field(default_factory=Running)
    alerts: Alerts = field(default_factory=Alerts)
    sources: "Sequence[Source]" = ()

    @property
    def materials(self) -> Path:
        return self.home.materials / self.name

    @property
    def database(self) -> Path:
        return self.home.database(self.name)

    @property
    def raw_store(self) -> Path:
        """Where the warehouse keeps the text of every record that it has read."""
        return self.database.with_suffix(".raw")

    @property
    def typed_store(self) -> Path:
        """Where it keeps them typed. These can be made again from the raw store."""
        return self.database.with_suffix(".typed")

    @property
    def earlier_runs(self) -> Path:
        return self.database.with_suffix(".runs")

    @property
    def history_to_erase(self) -> Path:
        """While this file exists, Dagster's storage may still hold text that was erased from the warehouse."""
        return self.database.with_suffix(".erasing")

    @property
    def today(self) -> date:
        return datetime.now(ZoneInfo(self.settings.timezone)).date()

    @property
    def tomorrow(self) -> date:
        return self.today + timedelta(days=1)

    @property
    def has_timezone(self) -> bool:
        """Whether the business sets one, in pipeline.toml or in its own settings' defaults."""
        own = (kind for kind in type(self.settings).__mro__ if issubclass(kind, Settings) and kind is not Settings)
        return "timezone" in self.settings.model_fields_set or any("timezone" in get_annotations(kind) for kind in own)

    def path_of(self, feed: Feed) -> str:
        """Such as `mill/mill1`: how layouts name a feed, and how the paths of its files start."""
        return f"{self.name}/{feed.folder}"

    def layouts_of(self, feed: Feed) -> list[Layout]:
        """A child feed writes its values as its parent does."""
        inherited = [
            Layout.model_construct(None, **layout.model_dump(include=_INHERITED & layout.model_fields_set))
            for layout in (self.layouts_of(feed.parent) if feed.parent else [])
        ]
        own = [layout for layout in self.layouts if layout.feed == self.path_of(feed)]
        return [*own, *feed.own_layouts, *inherited]

    def layout_for(self, feed: Feed, source_file: str) -> Layout:
        """Every layout that covers the file, as one. Where they disagree, the earlier wins."""
        path = source_file.split("/", 2)[2]
        covering = [layout for layout in self.layouts_of(feed) if layout.covers(path)]
        if not covering:
            return _USUAL_LAYOUT
        given = reduce(_added, ({name: getattr(one, name) for name in one.model_fields_set} for one in covering))
        return Layout.model_construct(None, **given | {"files": "*"})

    def sql(self, text: str) -> str:
        return with_sql(text, {name: literal(value) for name, value in self.settings})

    def module(self, name: str) -> ModuleType | None:
        """One of the business's optional Python files, such as `report`."""
        return import_module(f"{self.package}.{name}") if (self.folder / f"{name}.py").exists() else None


def _added(earlier: Any, later: Any) -> Any:
    """Tables add up entry by entry. An empty one says that there is none."""
    if not (earlier and isinstance(earlier, dict) and isinstance(later, dict)):
        return earlier
    added = {name: _added(value, later.get(name)) for name, value in earlier.items()}
    return added | {name: value for name, value in later.items() if name not in earlier}


_INHERITED = {"feed", "files", "nulls", "negative", "date_format", "date_order", "decimal", "timezone"}
_USUAL_LAYOUT = Layout.model_construct(feed="")
