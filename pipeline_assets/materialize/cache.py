"""Keeping what is slow to work out from a business's code, so that a run with nothing new needn't."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pipeline_assets import __version__
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import write_text


def cached(context: BusinessContext, kind: str, key: object, work_out: Callable[[], Any]) -> Any:
    """`key` holds all that the answer depends on. The answer must be fit for JSON."""
    file = context.home.cache / kind / f"{fingerprint(__version__, key)}.json"
    with suppress(OSError, ValueError):
        return json.loads(file.read_text(encoding="utf-8"))
    answer = work_out()
    if context.materials.exists() or context.database.exists():  # Any other folder is not a home, and is left alone.
        with suppress(OSError):  # A read-only home can still be asked.
            write_text(file, json.dumps(answer))
    return answer
