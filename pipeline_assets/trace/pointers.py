"""What a row carries so that it can be traced. Each pointer is one extra column, a struct."""

from dataclasses import dataclass, field
from enum import Enum, auto

from pipeline_assets.models.analysis.relations import ColumnRef
from pipeline_assets.sql import Node

ROWS = "*"
"""Stands among the wanted columns when the rows themselves are what is traced or counted, and not only looked up."""


class Role(Enum):
    ROW = auto()
    """The row is joined from these, or sums them up. Parity counts how often each is used."""
    OPERAND = auto()
    """A window or a subquery computes from them."""
    CONTEXT = auto()
    """They only chose the row or labelled it, as all of a farmer's records choose how the name is spelt."""


@dataclass(eq=False)
class TablePointer:
    """To one row of a table. Its fields are `k0...`, which identify the row, and `v0...`, which confirm it."""

    name: str
    table: str
    wanted: frozenset[str]
    """The columns that the traced figure is computed from."""
    identity: list[str]
    confirming: list[str] = field(default_factory=list)
    role: Role = Role.ROW


@dataclass(eq=False)
class QueryPointer:
    """To the rows of a query whose first columns equal its fields `k0...`: a group's members, or a subquery's rows."""

    name: str
    query: "Rewritten"
    keys: int
    outer: list[ColumnRef]
    """What the query is correlated by. The fields `o0...` have the values."""
    role: Role
    has_checksum: bool = False
    """The query has a column `_weight`, whose sum over the right rows is the field `checksum`."""


@dataclass(eq=False)
class WindowPointer:
    """To the rows in one row's frame. The fields `k0...` are its partition, and `id` is the row."""

    name: str
    query: "Rewritten"
    """The rows that the window runs over. They have its partition first, and its other operands as `w0...`."""
    keys: int
    outer: list[ColumnRef]
    window: Node
    """In terms of those columns."""
    role: Role = Role.OPERAND


Pointer = TablePointer | QueryPointer | WindowPointer


@dataclass
class Rewritten:
    """A query with more columns after its own: `_row_id`, which tells its rows apart, and then the pointers."""

    node: Node
    pointers: list[Pointer]
