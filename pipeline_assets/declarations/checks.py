"""What a table must satisfy."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from pipeline_assets.declarations.columns import check_lists, check_name


@dataclass(frozen=True)
class Check:
    """A query for bad rows. A `message` column, if there is one, words each for the owner."""

    name: str
    description: str
    sql: str
    _: KW_ONLY
    blocking: bool = True
    """A blocking check keeps the table from being published. Any other only warns."""

    def __post_init__(self) -> None:
        check_name(self.name, "check")


@dataclass(frozen=True)
class Parity:
    """A total of this table that equals a total of others, which shows that nothing was dropped or doubled."""

    of: Sequence[str]
    _: KW_ONLY
    ours: str = "count(*)"
    theirs: str = "count(*)"

    def __post_init__(self) -> None:
        check_lists(self, "of")
