"""Keeping what is slow to work out from a business's code, so that a run with nothing new needn't."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline_assets import __version__
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import write_text


def cached(context: BusinessContext, kind: str, key: object, work_out: Callable[[], Any]) -> Any:
    """`key` holds all that the answer depends on. The answer must be fit for JSON."""
    is_a_home = context.materials.exists() or context.database.exists()  # Any other folder is left alone.
    return _kept(context.home.cache / kind, key, work_out, may_write=is_a_home)


def cached_for_all_homes(kind: str, key: object, work_out: Callable[[], Any]) -> Any:
    """The same in the user's cache folder, for an answer that holds nothing of any home's data."""
    from platformdirs import user_cache_path

    return _kept(user_cache_path("pipeline-assets", appauthor=False) / kind, key, work_out, may_write=True)


def _kept(folder: Path, key: object, work_out: Callable[[], Any], may_write: bool) -> Any:
    file = folder / f"{fingerprint(__version__, key)}.json"
    with suppress(OSError, ValueError):
        return json.loads(file.read_text(encoding="utf-8"))
    answer = work_out()
    if may_write:
        with suppress(OSError):  # A read-only folder only costs time.
            write_text(file, json.dumps(answer))
    return answer
