"""Raw records whose database has gone. Their files may be gone too, so they are kept for it to come back to."""

from collections.abc import Collection
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.home import write_text
from pipeline_assets.progress import Logger


def note_orphans(context: BusinessContext) -> None:
    """For a run that starts with no database."""
    files = context.raw_store.glob("*/*.parquet")
    _save(context, {file.relative_to(context.raw_store.parent).as_posix() for file in files})


def read_orphans(context: BusinessContext) -> set[str]:
    """By their paths within `warehouse/`."""
    return set(_list(context).read_text(encoding="utf-8").splitlines()) if _list(context).exists() else set()


def tell_of_orphans(context: BusinessContext, needed: Collection[str], log: Logger) -> None:
    """Those that the new database has stored again are its own."""
    _save(context, left := read_orphans(context).difference(needed))
    if left:
        log(
            f"{context.database} was missing, so it was built anew from the files that are still in materials/. "
            f"Put the old one back to have all its records. To give them up, delete {_list(context)}."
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
