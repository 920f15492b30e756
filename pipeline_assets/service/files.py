"""The files in `materials/`, as callers name them and add to them."""

import unicodedata
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.fetch.landing import chunks_of, land
from pipeline_assets.home import Home


def source_file_of(home: Home, file: str) -> str:
    """Takes a path as in `source_file`, or as a shell completes it."""
    path = file.replace("\\", "/").removeprefix(f"{home.root.as_posix()}/").removeprefix("./")
    return unicodedata.normalize("NFC", path.removeprefix("materials/"))


def feed_in(context: BusinessContext, folder: str) -> Feed:
    feeds = {feed.folder: feed for feed in context.business.feeds if not feed.parent}
    if folder not in feeds:
        raise UsageError(f"{context.name} has no feed {folder}. {suggest(folder, feeds)}")
    return feeds[folder]


def add_file(context: BusinessContext, folder: str, file: Path) -> str:
    """Copies it whole, with its time, and gives its `source_file`."""
    feed = feed_in(context, folder)
    if not file.is_file():
        raise UsageError(f"There is no file {file}.")
    with file.open("rb") as opened:
        modified_ns = file.stat().st_mtime_ns
        return land(context, feed, file.name, chunks_of(opened), "a script", modified_ns=modified_ns).source_file
