"""Column lineage: the input columns that each column's value is computed from."""

from typing import Any

from pipeline_assets.models.analysis.relations import (
    ColumnRef,
    Generated,
    Query,
    Scan,
    SetOperation,
    Subquery,
    own_parts,
)

TableColumn = tuple[str, str]


def lineage_of(query: Query, position: int) -> set[TableColumn]:
    """Columns that only filter or join are left out."""
    if isinstance(query, SetOperation):
        branches = query.branches[:1] if query.node["setop_type"] == "EXCEPT" else query.branches
        return {column for branch in branches for column in lineage_of(branch, position)}
    return _read_by(query.outputs[position])


def _read_by(tree: Any) -> set[TableColumn]:
    found: set[TableColumn] = set()
    for part in own_parts(tree):
        if isinstance(part, Subquery) and part.node["subquery_type"] != "EXISTS":
            found |= lineage_of(part.query, 0)
        elif isinstance(part, ColumnRef):
            source, position = part.origin
            match source.relation:
                case Scan(table, columns):
                    found.add((table, columns[position]))
                case Generated():
                    found |= _read_by(source.node)
                case query:
                    found |= lineage_of(query, position)
    return found
