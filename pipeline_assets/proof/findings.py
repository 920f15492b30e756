"""What holding a file against its claims has shown so far."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import numpy as np

MOST_TOLD = 3
"""Of the claims that fail, or the lines that can't be read."""


class Suspect(NamedTuple):
    """A line whose amount, were it `right`, would make a claim hold."""

    at: int
    written: int
    right: Decimal


@dataclass
class Findings:
    """Rows are given by their position in `Lines.rows`."""

    is_covered: np.ndarray
    """For each row, whether a claim that holds speaks for it."""
    is_closed: np.ndarray
    """Whether a total or a closing balance does, which shows that no line is missing after it."""
    holding: list[str] = field(default_factory=list)
    """A sentence for each kind of claim that holds."""
    failing: list[str] = field(default_factory=list)
    suspect: Suspect | None = None
    """The likeliest, for the first claim that fails."""
    unread: set[int] = field(default_factory=set)
    """The lines whose amount a claim needs, and can't be read."""
    implied: dict[int, str] = field(default_factory=dict)
    """For such a line, what a claim makes of it."""
    unbooked: set[int] = field(default_factory=set)
    """The lines that the balance passes over."""
    has_unmoved_lines: bool = False
    """Some have an amount, and leave the balance as it was."""

    def close(self, rows: slice | np.ndarray) -> None:
        self.is_covered[rows] = self.is_closed[rows] = True
