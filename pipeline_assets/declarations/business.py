"""A business: its feeds, its tables and its settings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Settings
from pipeline_assets.declarations.tables import History, Table
from pipeline_assets.errors import UsageError, suggest


@dataclass(frozen=True)
class Business:
    """The value of `business` in a folder's `business.py`. The folder gives it its name."""

    title: str
    _: KW_ONLY
    feeds: Sequence[Feed]
    tables: Sequence[Table] = ()
    settings: type[Settings] = Settings

    def __post_init__(self) -> None:
        object.__setattr__(self, "feeds", list(_with_children(feed for feed in self.feeds if not feed.parent)))
        for names in ([f.suffix for f in self.feeds], [f.folder for f in self.feeds], [t.name for t in self.tables]):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise UsageError(f"{repeated[0]} is declared twice. Rename or remove one.")
        for table in self.tables:
            if not table.name.startswith(("int_", "dim_", "fct_")):
                raise UsageError(f"Start the name of table {table.name} with int_, dim_ or fct_.")
            if isinstance(table, History) and table.snapshots_of:
                snapshots = self.feed(table.snapshots_of.replace("-", "_"))
                if snapshots.withdraws != "all":
                    raise UsageError(
                        f'{table.name} is made from snapshots, so feed {snapshots.folder} needs withdraws="all".'
                    )
                for name in (*table.entity, *table.tracked):
                    snapshots.column(name)
        for feed in self.feeds:
            if feed.suffix == "files":
                raise UsageError('The table raw_files is taken. Give the feed another suffix, with table="...".')
            for reference in feed.references:
                other = self.feed(reference.to)
                if len(other.key) != 1:
                    raise UsageError(f"{reference.name} refers to feed {other.folder}, whose key must be one column.")
                for name in reference.also_by:
                    other.column(name)

    def feed(self, suffix: str) -> Feed:
        found = next((feed for feed in self.feeds if feed.suffix == suffix), None)
        if found is None:
            raise UsageError(f"There is no feed {suffix}. {suggest(suffix, (feed.suffix for feed in self.feeds))}")
        return found


def _with_children(feeds: Iterable[Feed]) -> Iterator[Feed]:
    for feed in feeds:
        yield feed
        yield from _with_children(feed.children)
