"""What a home's Dagster definitions are made from, so that one can tell when they are out of date."""

from dataclasses import dataclass

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.plan import has_data
from pipeline_assets.engine.project import Project
from pipeline_assets.home import Home
from pipeline_assets.orchestration.inspection.days import DayRange, loaded_days
from pipeline_assets.service.unattended import code_fingerprint


@dataclass(frozen=True)
class Outline:
    code: str
    days: dict[str, DayRange | None]
    """By business."""

    def supersedes(self, shown: "Outline") -> bool:
        """A file that is still unread is no reason: its days are known a moment later."""
        if (self.code, self.days.keys()) != (shown.code, shown.days.keys()):
            return True
        return any(days not in (None, shown.days[name]) for name, days in self.days.items())


def outline_of(home: Home) -> Outline:
    """Raises any mistake in the declarations or the settings."""
    code = code_fingerprint(home)
    return Outline(code, {context.name: loaded_days(context, graph_of(context)) for context in businesses_in_use(home)})


def businesses_in_use(home: Home) -> list[BusinessContext]:
    """The home's own, and the shipped ones that it has files, sources or a warehouse for."""
    return [c for c in Project(home).contexts() if c.folder.parent == home.businesses or c.sources or has_data(c)]
