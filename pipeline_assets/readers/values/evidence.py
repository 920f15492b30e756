"""What a file's own values say of its date order and its decimal mark. Quick to import."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple


class Evidence(IntEnum):
    """What one cell says."""

    NEITHER = 0
    USUAL = 1
    """It reads only day first, or only with a decimal point."""
    OTHER = 2
    """It reads only month first, or only with a decimal comma."""
    DOUBTFUL = 3
    """It reads both ways, with different results."""


class Votes(NamedTuple):
    """How many cells say each."""

    usual: int = 0
    other: int = 0
    doubtful: int = 0

    @classmethod
    def total(cls, parts: Iterable[Iterable[int]]) -> "Votes":
        return cls(*map(sum, zip(*parts, strict=True)))

    def winner(self, usual: str, other: str) -> str | None:
        """The choice that more cells need, or None on a tie."""
        return None if self.usual == self.other else usual if self.usual > self.other else other
