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
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "python_enable_replacements": False}


class Warehouse:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        connection.execute("set enable_progress_bar = false")

    def execute(self, sql: str, *parameters: object) -> None:
        self.connection.execute(sql, parameters)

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
        return {row[0]: row[1] for row in self.tuples(f"describe {query}")}

    def relations(self, schema: str = "main") -> dict[str, str]:
        """Each table's and view's name, with `table` or `view`."""
        listing = """
            select table_name, 'table' from duckdb_tables()
            where database_name = current_database() and schema_name = $1
            union all
            select view_name, 'view' from duckdb_views()
            where database_name = current_database() and schema_name = $1"""
        return dict(self.tuples(listing, schema))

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
    def read_only(self, database: str = "") -> Iterator["Warehouse"]:
        """A second connection, to this database or an attached one, through which nothing can be changed."""
        database = database or self.value("select current_database()")
        with self.connection.cursor() as cursor:
            reader = Warehouse(cursor)
            reader.execute(f"use {quoted(database)}; begin transaction read only")
            yield reader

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
