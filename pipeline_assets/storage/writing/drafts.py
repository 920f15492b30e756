"""Writing: a run changes a private copy of the database, which one rename then publishes."""

import os
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import duckdb

from pipeline_assets import __version__
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.home import sync_to_disk, write_text
from pipeline_assets.progress import Logger
from pipeline_assets.sql import literal, quoted
from pipeline_assets.storage.connection import SETTINGS, Warehouse
from pipeline_assets.storage.erasures import restore_erasures
from pipeline_assets.storage.facts import read_fact, save_fact
from pipeline_assets.storage.kept import save_kept
from pipeline_assets.storage.locking import once_free, write_lock
from pipeline_assets.storage.migrations import FORMAT, create_schema, define_macros, migrate
from pipeline_assets.storage.parquet_files import define_folder, referenced_files
from pipeline_assets.storage.snapshots import PREVIOUS_RUN, format_of, open_read_only
from pipeline_assets.storage.writing.garbage import (
    collect_garbage,
    feed_folders,
    give_up_orphans,
    note_orphans,
    tell_of_orphans,
)

# DuckDB 1.5 can't open the default storage version. Small blocks keep a database of many small tables small.
_NEW_FILE = "storage_version 'v1.2.0', block_size 65536"
_COPY_BYTES = 1 << 20
_RELEASE = "release"
"""The fact that says whose macros the database has."""


@contextmanager
def drafting(context: BusinessContext, log: Logger) -> Iterator["Draft"]:
    """Waits for the business's other runs. Whatever is not published by the end is thrown away."""
    with write_lock(context, log), closing(Draft(context, log)) as draft:
        draft.start()
        yield draft


@contextmanager
def amending(context: BusinessContext, log: Logger) -> Iterator[Warehouse]:
    """For a change that is no run, such as forgetting a file."""
    with drafting(context, log) as draft:
        yield draft.warehouse
        draft.publish(is_new_run=False)


class Draft:
    warehouse: Warehouse
    was_migrated: bool

    def __init__(self, context: BusinessContext, log: Logger) -> None:
        self.context, self.log = context, log
        self.path = context.database.with_name(f"{context.database.name}.draft")
        self._spare = self.path.with_suffix(".spare")
        self._open = ExitStack()
        self._kept: set[str] | None = None
        """The Parquet files that the published run needs, if they are known."""
        self._kept_runs: set[str | None] = set()

    def start(self) -> None:
        """Starts, or starts again, from what is published."""
        is_new = not self.context.database.exists()
        if is_new and not self.path.exists():  # What a draft has left was never published.
            note_orphans(self.context)
        self._discard()
        if is_new:
            self._kept = set()
        else:
            self._copy_published()
        self.warehouse = warehouse = self._attach(_NEW_FILE if is_new else "")
        found = FORMAT if is_new else format_of(warehouse, self.path)
        self.was_migrated = found < FORMAT
        if is_new:
            create_schema(warehouse)
            restore_erasures(warehouse, self.context)
        elif self.was_migrated:
            migrate(warehouse, self.context, found)
        if read_fact(warehouse, _RELEASE) != __version__:
            define_macros(warehouse)
            save_fact(warehouse, _RELEASE, __version__)
        define_folder(warehouse, self.context.database)
        if not is_new:
            self._kept = referenced_files(warehouse, self.context)
            self._kept_runs = {read_fact(warehouse, PREVIOUS_RUN)}

    def publish(self, is_new_run: bool, rewrite: bool = False, purge: bool = False) -> None:
        """A new run keeps the one before it, for `diff`.

        `rewrite` copies the rows to a fresh file, which has no free pages. `purge` also deletes all earlier runs.
        """
        context, warehouse, replaced = self.context, self.warehouse, f"{uuid4().hex}.duckdb"
        if is_new_run or purge:
            save_fact(warehouse, PREVIOUS_RUN, "gone" if purge else replaced if context.database.exists() else "")
        kept, kept_runs = referenced_files(warehouse, context), {read_fact(warehouse, PREVIOUS_RUN), replaced}
        finished = self._finish(rewrite or purge)
        for path in (finished, *feed_folders(context), context.raw_store, context.typed_store, finished.parent):
            sync_to_disk(path)
        is_first = not context.database.exists()
        if not (is_first or purge):
            _keep(context.database, context.earlier_runs / replaced)
            _list_needs(context.earlier_runs / replaced, self._kept or ())
        once_free(context.database, lambda: finished.replace(context.database), self.log, context.running.wait_seconds)
        self._kept, self._kept_runs = kept, kept_runs
        sync_to_disk(finished.parent)
        if purge:
            give_up_orphans(context)
            if context.earlier_runs.exists():
                shutil.rmtree(context.earlier_runs)
        elif is_first:
            tell_of_orphans(context, kept, self.log)

    def copy_aside(self) -> Path:
        """The draft as it is now, to compare with later. The published file may be absent, or of an old format."""
        save_kept(self.warehouse)
        self.warehouse.execute("checkpoint")
        return Path(shutil.copyfile(self.path, self._spare))

    def close(self) -> None:
        self._discard()
        if self._kept is not None:
            collect_garbage(self.context, self._kept, self._kept_runs)

    def _copy_published(self) -> None:
        context, database = self.context, self.context.database
        if database.with_name(f"{database.name}.wal").exists():
            # A program that wrote to the file left its log, which must not be replayed on the file that replaces it.
            once_free(database, lambda: duckdb.connect(database).close(), self.log, context.running.wait_seconds)
        # While we hold it, nobody can open it to write something that publishing would lose. Closing any handle of
        # a file gives up the process's hold on it, so the one that we copy from stays open too.
        published = self._open.enter_context(database.open("rb"))
        self._open.enter_context(open_read_only(context, self.log))
        with self.path.open("wb") as copy:
            shutil.copyfileobj(published, copy, _COPY_BYTES)
        shutil.copymode(database, self.path)
        # The copy goes to disk while the run works, so that publishing waits only for what has changed.
        written = self._open.enter_context(self.path.open("rb+"))
        self._open.enter_context(ThreadPoolExecutor(1)).submit(os.fsync, written.fileno())

    def _attach(self, options: str) -> Warehouse:
        config = SETTINGS | {
            "memory_limit": f"{self.context.running.memory_mb}MB",
            "temp_directory": f"{self.path}.tmp",
        }
        warehouse = Warehouse(self._open.enter_context(closing(duckdb.connect(config=config))))
        name = quoted(self.context.name)
        # A draft is never recovered, so it needs no log.
        options = ", ".join(filter(None, [options, "recovery_mode no_wal_writes"]))
        warehouse.execute(f"attach {literal(str(self.path))} as {name} ({options})")
        warehouse.use(self.context.name)
        zone = literal(self.context.settings.timezone)
        warehouse.execute(f"set global timezone = {zone}; set global parquet_metadata_cache = true")
        return warehouse

    def _finish(self, rewrite: bool) -> Path:
        save_kept(self.warehouse)
        if rewrite:
            with self.warehouse.attached(self._spare, "_rewritten", _NEW_FILE):
                self.warehouse.execute(f"copy from database {quoted(self.context.name)} to _rewritten")
                self.warehouse.execute("checkpoint _rewritten")
            shutil.copymode(self.path, self._spare)
        else:
            self.warehouse.execute("checkpoint")
        self._open.close()
        return self._spare if rewrite else self.path

    def _discard(self) -> None:
        with suppress(duckdb.Error):  # Closing writes, which a full disk refuses.
            self._open.close()
        for path in (self.path, self._spare):
            path.unlink(missing_ok=True)
            path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
        shutil.rmtree(f"{self.path}.tmp", ignore_errors=True)


def _keep(database: Path, earlier: Path) -> None:
    """A second name for the same file shows, by its locks, when its last reader has gone."""
    earlier.parent.mkdir(exist_ok=True)
    try:
        os.link(database, earlier)
    except OSError:  # Some file systems have no links.
        shutil.copy(database, earlier)


def _list_needs(run: Path, files: Iterable[str]) -> None:
    """Notes beside an earlier run which Parquet files it reads."""
    write_text(run.with_suffix(".txt"), "".join(f"{file}\n" for file in files))
