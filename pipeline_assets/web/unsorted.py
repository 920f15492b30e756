"""Files that wait while an owner says which feed they are for. Their copies have no name, so a stop leaves none."""

import asyncio
import secrets
import shutil
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

from starlette.concurrency import run_in_threadpool

from pipeline_assets.decisions.grants import Grant

_KEPT_SECONDS = 3600


class Upload(NamedTuple):
    name: str
    content: BinaryIO
    fits: list[str]
    """The feeds that it could be for."""


class Unsorted:
    """One sending for each signed-in browser. Only the server's loop may use it."""

    def __init__(self) -> None:
        self._kept: dict[Grant, tuple[str, list[Upload]]] = {}

    async def keep(self, grant: Grant, files: Sequence[Upload]) -> str:
        """Gives the id that takes them out again."""
        copies = [await run_in_threadpool(_copied, file) for file in files]
        if grant in self._kept:
            self._drop(grant, self._kept[grant][0])
        self._kept[grant] = (id := secrets.token_hex(8)), copies
        asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._drop, grant, id)
        return id

    def take(self, grant: Grant, id: str) -> list[Upload]:
        """None, if they are no longer kept. The caller closes them."""
        return self._kept.pop(grant)[1] if grant in self._kept and self._kept[grant][0] == id else []

    def _drop(self, grant: Grant, id: str) -> None:
        for file in self.take(grant, id):
            file.content.close()


def _copied(file: Upload) -> Upload:
    shutil.copyfileobj(file.content, copy := TemporaryFile())  # noqa: SIM115
    copy.seek(0)
    return file._replace(content=copy)
