"""Small tables of state, which a run reads and writes hundreds of times. DuckDB takes a millisecond for each.

So each is read once and changed in memory, and a draft writes what has changed just before it is published.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pipeline_assets.sql import any_of, is_among, literal, quoted, quoted_list
from pipeline_assets.storage.connection import Warehouse

Item = TypeVar("Item", bound=tuple[Any, ...])


@dataclass
class _Copy(Generic[Item]):
    stored: dict[str, list[Item]] = field(default_factory=dict)
    changed: dict[str, list[Item]] = field(default_factory=dict)
    is_whole: bool = False


@dataclass(frozen=True)
class KeptTable(Generic[Item]):
    """Its rows come in groups, such as a table's days. The first of `columns` is never null."""

    name: str
    grouped_by: str
    columns: tuple[str, ...]
    make: Callable[[Sequence[Any]], Item]
    is_long: bool = False
    """Then only the groups that are asked for are read."""

    def read(self, warehouse: Warehouse, group: str) -> list[Item]:
        copy = self._loaded(warehouse, group if self.is_long else None)
        return list(copy.changed.get(group, copy.stored.get(group, ())))

    def read_all(self, warehouse: Warehouse) -> dict[str, list[Item]]:
        copy = self._loaded(warehouse, None)
        return {group: list(items) for group, items in (copy.stored | copy.changed).items() if items}

    def write(self, warehouse: Warehouse, group: str, items: Iterable[Item]) -> None:
        self._loaded(warehouse, group if self.is_long else None).changed[group] = list(items)

    def write_all(self, warehouse: Warehouse, groups: dict[str, list[Item]]) -> None:
        copy = self._loaded(warehouse, None)
        copy.changed = {group: [] for group in copy.stored} | groups

    def _loaded(self, warehouse: Warehouse, group: str | None) -> _Copy[Item]:
        copy: _Copy[Item] = warehouse.kept.setdefault(self, _Copy())
        if not copy.is_whole and group not in copy.stored:
            scope = "true" if group is None else f"{quoted(self.grouped_by)} = {literal(group)}"
            found: dict[str, list[Item]] = defaultdict(list, {} if group is None else {group: []})
            columns = quoted_list([self.grouped_by, *self.columns])
            for row in warehouse.tuples(f"select {columns} from {self.name} where {scope}"):
                found[row[0]].append(self.make(row[1:]))
            copy.stored.update(found)  # In place, as two steps may be reading at once.
            copy.is_whole |= group is None
        return copy

    def save(self, warehouse: Warehouse) -> None:
        copy, gone, new = warehouse.kept[self], [], list[dict[str, Any]]()
        for group, items in copy.changed.items():
            before, after = _by_first(copy.stored.get(group, ())), _by_first(items)
            if replaced := [first for first in before if before[first] != after.get(first)]:
                gone.append(
                    f"{quoted(self.grouped_by)} = {literal(group)} and {is_among(quoted(self.columns[0]), replaced)}"
                )
            written = (item for first in after if after[first] != before.get(first) for item in after[first])
            new += ({self.grouped_by: group, **dict(zip(self.columns, item, strict=True))} for item in written)
        if gone:
            warehouse.execute(f"delete from {self.name} where {any_of(gone)}")
        warehouse.insert(self.name, new)
        copy.stored, copy.changed = copy.stored | copy.changed, {}


def save_kept(warehouse: Warehouse) -> None:
    with warehouse.transaction():
        for table in warehouse.kept:
            table.save(warehouse)


def _by_first(items: Iterable[Item]) -> dict[Any, list[Item]]:
    found = defaultdict(list)
    for item in items:
        found[item[0]].append(item)
    return found


OPEN_QUESTIONS = KeptTable[tuple[str]]("state.questions", "feed", ("question",), lambda row: (row[0],))
"""Each as JSON."""
