"""Deleting the files that no run needs.

Orphans are raw records whose database has gone. Their sources may be gone too, so they wait for it to be put back.
"""

from collections.abc import Collection
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.home import write_text
from pipeline_assets.progress import Logger
from pipeline_assets.storage.locking import has_readers
from pipeline_assets.storage.parquet_files import ParquetFolder


def collect_garbage(context: BusinessContext, needed: set[str], kept_runs: set[str | None]) -> None:
    """Deletes the earlier runs that neither `diff` nor a reader needs, and the Parquet files that no run needs."""
    needed = needed | _orphans(context)
    for run in context.earlier_runs.glob("*.duckdb"):
        # A run that was killed just before its rename leaves the published file under a second name.
        is_earlier = (
            run.with_suffix(".txt").exists() and context.database.exists() and not run.samefile(context.database)
        )
        if is_earlier and (run.name in kept_runs or has_readers(run)):
            needed.update(run.with_suffix(".txt").read_text(encoding="utf-8").splitlines())
        else:
            run.unlink()
            run.with_suffix(".txt").unlink(missing_ok=True)
    for folder in feed_folders(context):
        within = f"{folder.parent.name}/{folder.name}"
        for file in folder.iterdir():
            if f"{within}/{file.name}" not in needed and file.suffix in (".parquet", ".draft"):
                file.unlink()


def feed_folders(context: BusinessContext) -> list[Path]:
    return [path for store in (context.raw_store, context.typed_store) for path in store.glob("*") if path.is_dir()]


def note_orphans(context: BusinessContext) -> None:
    """For a run that starts with no database. Records that aren't masked as their feed is today must go."""
    marks = {feed.suffix: ParquetFolder.raw(context, feed).mark for feed in context.business.feeds}
    files = (f for f in context.raw_store.glob("*/*.parquet") if f.stem.endswith(marks.get(f.parent.name, "")))
    _save(context, {file.relative_to(context.raw_store.parent).as_posix() for file in files})


def _orphans(context: BusinessContext) -> set[str]:
    """By their paths within `warehouse/`."""
    return set(_list(context).read_text(encoding="utf-8").splitlines()) if _list(context).exists() else set()


def tell_of_orphans(context: BusinessContext, needed: Collection[str], log: Logger) -> None:
    """Those that the new database has stored again are its own."""
    _save(context, left := _orphans(context).difference(needed))
    if left:
        log(
            f"{context.database} was missing, so it was built anew from the files that are still in materials/. "
            f"Put the old one back to have the records of files that are gone. "
            f"To give them up, delete {_list(context)}."
        )


def give_up_orphans(context: BusinessContext) -> None:
    _save(context, ())


def _save(context: BusinessContext, files: Collection[str]) -> None:
    if files:
        write_text(_list(context), "".join(f"{file}\n" for file in sorted(files)))
    else:
        _list(context).unlink(missing_ok=True)


def _list(context: BusinessContext) -> Path:
    return context.database.with_suffix(".orphans.txt")
