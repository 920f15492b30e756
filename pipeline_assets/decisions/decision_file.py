"""A file in the home with one decision on each line, as JSON. Thousands of them are read in a moment."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Generic, TypeVar

from pipeline_assets.decisions.lock import deciding
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home, read_source, write_text

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Decision = TypeVar("Decision", bound="DataclassInstance")


@dataclass(frozen=True)
class DecisionFile(Generic[Decision]):
    name: str
    kind: type[Decision]

    def read(self, home: Home) -> list[Decision]:
        decisions, path = [], home.root / self.name
        for number, line in enumerate(read_source(path).split("\n") if path.exists() else (), 1):
            try:
                decisions += [self.kind(**json.loads(line))] if line.strip() else []
            except (ValueError, TypeError) as error:
                raise UsageError(f"In {path}, line {number}: {error}. Mend or delete that line.") from None
        return decisions

    def edit(self, home: Home, edited: Callable[[list[Decision]], list[Decision]]) -> None:
        with deciding(home):
            if (decisions := edited(before := self.read(home))) != before:
                entries = (
                    {f.name: value for f in fields(one) if (value := getattr(one, f.name)) != f.default}
                    for one in decisions
                )
                write_text(home.root / self.name, "".join(json.dumps(e, ensure_ascii=False) + "\n" for e in entries))

    @contextmanager
    def editing(self, home: Home, edited: Callable[[list[Decision]], list[Decision]]) -> Iterator[None]:
        """For a change that the tables are then built with. It is taken back if they can't be."""
        with deciding(home):
            before = self.read(home)
            self.edit(home, edited)
            try:
                yield
            except Exception:
                self.edit(home, lambda _: before)
                raise
