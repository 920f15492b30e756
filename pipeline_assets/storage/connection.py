"""A DuckDB connection, with the few conveniences that the engine uses everywhere."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from pipeline_assets.sql import literal, quoted, quoted_list

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, Any]
SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # In DuckDB 2.0.1 it counts deleted rows, so that `order by ... limit` misses rows of a table that has changed.
    "disabled_optimizers": "row_group_pruner",
}
_LEAVES_THE_CATALOG = (duckdb.StatementType.INSERT, duckdb.StatementType.UPDATE, duckdb.StatementType.DELETE)


class Warehouse:
    def __init__(self, connection: duckdb.DuckDBPyConnection, database: str = "memory") -> None:
        self.connection, self.database = connection, database
        self.kept: dict[Any, Any] = {}
        """The copies in memory of the `KeptTable`s."""
        self._catalog: dict[str, dict[str, str]] = {}
        """What was looked up since a table or view was last made or dropped."""
        connection.execute(f"set enable_progress_bar = false; use {quoted(database)}")

    def execute(self, sql: str, *parameters: object) -> None:
        for statement in self.connection.extract_statements(sql):
            if statement.type not in _LEAVES_THE_CATALOG:
                self._catalog.clear()
            self.connection.execute(statement, parameters)

    def tuples(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        result = self.connection.execute(sql, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.tuples(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        """The first value of the first row, or None if there is no row."""
        return next(iter(self.column(sql, *parameters)), None)

    def frame(self, sql: str, *parameters: object) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(_ArrowStream(self.connection.sql(sql, params=parameters or None)))

    def may_repeat(self, columns: Iterable[str], source: str) -> bool:
        """False only if no two rows agree in the columns. Polars counts hashes far faster than DuckDB."""
        hashes = self.frame(f"select hash({quoted_list(columns)}) from {source}").to_series()
        return hashes.n_unique() < len(hashes)

    def schema(self, query: str) -> dict[str, str]:
        """The names and types of a table's or a query's columns."""
        return self._looked_up(f"describe {query}")

    def relations(self, schema: str = "main") -> dict[str, str]:
        """Each table's and view's name, with `table` or `view`."""
        scope = f"database_name = current_database() and schema_name = {literal(schema)}"
        return self._looked_up(f"""
            select table_name, 'table' from duckdb_tables() where {scope}
            union all select view_name, 'view' from duckdb_views() where {scope}""")

    def _looked_up(self, sql: str) -> dict[str, str]:
        if (found := self._catalog.get(sql)) is None:
            found = self._catalog[sql] = {row[0]: row[1] for row in self.tuples(sql)}
        return dict(found)

    def insert(self, table: str, rows: Iterable[Mapping[str, object]]) -> None:
        """Inserts in one statement, since DuckDB takes about a millisecond for each."""
        if rows := list(rows):
            schema = self.schema(table)
            empty, fields = dict.fromkeys(schema), ", ".join(f"{quoted(name)} {kind}" for name, kind in schema.items())
            text = json.dumps([empty | dict(row) for row in rows], default=str)
            self.execute(f"insert into {table} select unnest(?::json::struct({fields})[], max_depth := 2)", text)

    @contextmanager
    def viewing(self, name: str, frame: "pl.DataFrame") -> Iterator[None]:
        """Lets SQL read a data frame by name. As an Arrow table, DuckDB knows its size, and plans joins by it."""
        import polars as pl

        self.connection.register(name, frame.to_arrow(compat_level=pl.CompatLevel.newest()))
        yield
        self.connection.unregister(name)

    @contextmanager
    def second(self, database: str = "") -> Iterator["Warehouse"]:
        """Another connection, to this database or an attached one. It has temporary tables of its own."""
        with self.connection.cursor() as cursor:
            other = Warehouse(cursor, database or self.database)
            other.kept = {} if database else self.kept
            try:
                yield other
            finally:
                self._catalog.clear()

    @contextmanager
    def read_only(self, database: str = "") -> Iterator["Warehouse"]:
        """The same, but nothing can be changed through it."""
        with self.second(database) as reader:
            reader.execute("begin transaction read only")
            yield reader

    def use(self, database: str) -> None:
        self.execute(f"use {quoted(database)}")
        self.database = database

    @contextmanager
    def attached(self, path: Path | str, name: str, options: str = "read_only") -> Iterator[None]:
        self.execute(f"attach {literal(str(path))} as {name} ({options})")
        try:
            yield
        finally:
            self.execute(f"detach {name}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self._catalog.clear()
            with suppress(duckdb.Error):
                self.connection.rollback()
            raise
        self.connection.commit()


class _ArrowStream:
    """Hides what a result is, so that Polars shares its memory without loading pyarrow."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.source.__arrow_c_stream__(requested_schema)
