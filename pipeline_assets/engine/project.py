"""A home's businesses and settings, put together."""

import tomllib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from pipeline_assets.businesses import business_folders, load_business
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Alerts, Layout, Monitoring, Running, validated
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.home import Home, read_source
from pipeline_assets.ingest.layouts import columns_named_by, layout_target
from pipeline_assets.readers.limits import TABLE_SUFFIXES

if TYPE_CHECKING:
    from pipeline_assets.declarations.sources import Source

SHARED_SECTIONS: dict[str, type[BaseModel]] = {"monitoring": Monitoring, "running": Running, "alerts": Alerts}
_LISTS = ("layouts", "sources")


class Project:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.folders = business_folders(home)

    def contexts(self) -> list[BusinessContext]:
        return list(map(self.context, self.folders))

    def folder_of(self, name: str) -> Path:
        if name not in self.folders:
            raise UsageError(f"There is no business {name}. {suggest(name, self.folders)}")
        return self.folders[name]

    def context(self, name: str) -> BusinessContext:
        """A mistake anywhere in the settings is raised, since it may be meant for this business."""
        package, business = load_business(self.folder_of(name))
        for feed in business.feeds:
            for layout in feed.own_layouts:
                _check_layout(layout, feed, f"The layout of feed {feed.folder}")
        sections = self._sections
        shared: dict[str, Any] = {
            section: sections.get(section) or model.model_construct() for section, model in SHARED_SECTIONS.items()
        }
        settings = sections.get(name) or business.settings.model_construct()
        layouts = sections.get("layouts", [])
        shared["sources"] = [source for source in sections.get("sources", []) if source.feed.startswith(f"{name}/")]
        return BusinessContext(name, business, self.folders[name], package, self.home, settings, layouts, **shared)

    @cached_property
    def _sections(self) -> dict[str, Any]:
        text = read_source(self.home.settings) if self.home.settings.exists() else ""
        try:
            return {name: self._section(name, given) for name, given in tomllib.loads(text).items()}
        except (tomllib.TOMLDecodeError, UsageError) as error:
            raise UsageError(f"In {self.home.settings}: {error}") from None

    def _section(self, name: str, given: Any) -> Any:
        if name in _LISTS and not isinstance(given, list):
            raise UsageError(f"each {name.removesuffix('s')} starts with [[{name}]], in double brackets.")
        if name == "sources":
            return self._sources(given)
        if name == "layouts":
            return [self._layout(entry, f"[[layouts]] number {number}") for number, entry in enumerate(given, 1)]
        if name in SHARED_SECTIONS:
            return validated(SHARED_SECTIONS[name], given, f"[{name}]")
        if name in self.folders:
            return validated(load_business(self.folders[name])[1].settings, given, f"[{name}]")
        raise UsageError(f"{name} is not a section. {suggest(name, [*self.folders, *_LISTS, *SHARED_SECTIONS])}")

    def _layout(self, given: Any, place: str) -> Layout:
        layout = validated(Layout, given, place)
        _check_layout(layout, self._feed(layout.feed, place), place)
        return layout

    def _sources(self, entries: list[Any]) -> "list[Source]":
        from pipeline_assets.declarations.sources import Source

        sources: dict[str, Source] = {}
        for number, given in enumerate(entries, 1):
            source = validated(Source, given, place := f"[[sources]] number {number}")
            if parent := self._feed(source.feed, place).parent:
                raise UsageError(f"{place}: {source.feed} has no files of its own. Fetch into {parent.folder}.")
            try:
                source.check(TABLE_SUFFIXES)
            except UsageError as mistake:
                raise UsageError(f"{place}: {mistake}") from None
            if sources.setdefault(source.path.casefold(), source) is not source:
                raise UsageError(f"{place} would share the folder {source.path} with another. Give each its own name.")
        return list(sources.values())

    def _feed(self, path: str, place: str) -> Feed:
        business = path.partition("/")[0]
        feeds = {
            f"{name}/{feed.folder}": feed
            for name in ([business] if business in self.folders else self.folders)
            for feed in load_business(self.folders[name])[1].feeds
        }
        if path not in feeds:
            raise UsageError(f"{place}: there is no feed {path}. {suggest(path, feeds)}")
        return feeds[path]


def _check_layout(layout: Layout, feed: Feed, place: str) -> None:
    for name in columns_named_by(layout):
        target = layout_target(feed, name)
        if not target or (target[0].name != name and name in (*layout.values, *layout.units)):
            known = (column.name for column in feed.columns if not column.derive)
            raise UsageError(f"{place}: {layout.feed} has no column {name}. {suggest(name, known)}")
    if layout.stamps == "end" and not feed.stamp:
        raise UsageError(f"{place}: stamps applies to a feed with a time in its key, and {layout.feed} has none.")
