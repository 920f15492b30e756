"""The files in `materials/`, as callers name them and add to them."""

import filecmp
import os
import shutil
import unicodedata
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError, UsageError, suggest
from pipeline_assets.home import Home, replacing
from pipeline_assets.ingest.discovery import FeedFolder, is_clutter
from pipeline_assets.progress import no_op
from pipeline_assets.storage.snapshots import published_state


def source_file_of(home: Home, file: str) -> str:
    """Takes a path as in `source_file`, or as a shell completes it."""
    path = file.replace("\\", "/").removeprefix(f"{home.root.as_posix()}/").removeprefix("./")
    return unicodedata.normalize("NFC", path.removeprefix("materials/"))


def add_file(context: BusinessContext, folder: str, file: Path) -> str:
    """Copies it whole, with its time, and gives its `source_file`. It overwrites no version that is still unread."""
    feeds = {feed.folder: feed for feed in context.business.feeds if not feed.parent}
    if folder not in feeds:
        raise UsageError(f"{context.name} has no feed {folder}. {suggest(folder, feeds)}")
    if not file.is_file():
        raise UsageError(f"There is no file {file}.")
    if is_clutter(file.name):
        raise UsageError(f"{file.name} is named like a hidden or unfinished file, which no run reads. Rename it.")
    target = context.materials / folder / file.name
    if target.exists() and not filecmp.cmp(target, file, shallow=False):
        with published_state(context, no_op) as warehouse:
            if any(unread.path == target for unread in FeedFolder(warehouse, context, feeds[folder]).unseen()):
                raise PipelineError(f"Another {file.name} is waiting in {folder}/. Run first, so that it is stored.")
    if not (target.exists() and filecmp.cmp(target, file, shallow=False)):
        with replacing(target) as draft:
            shutil.copyfile(file, draft)
            os.utime(draft, ns=(file.stat().st_atime_ns, file.stat().st_mtime_ns))
    return source_file_of(context.home, f"{context.name}/{folder}/{file.name}")
