"""Runs for the app. Each business has a process that stays warm, so a page never waits and a crash takes none down."""

import logging
import multiprocessing
import signal
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Condition, Lock, Thread, Timer

import anyio

from pipeline_assets.errors import PipelineError
from pipeline_assets.service.books import Books

_log = logging.getLogger("uvicorn.error")
_POLL_SECONDS = 0.03


@dataclass(frozen=True)
class Step:
    text: str
    done: int = 0
    total: int = 0


class Runner:
    """Whatever is asked for during a run is done by the next, all in one."""

    def __init__(self, home: Path, business: str) -> None:
        self.home, self.business = home, business
        self.step = Step("Starting")
        self.has_failed = False
        """The last run stopped before it could publish even its failure."""
        self._asked = self._done = 0
        self._is_closed, self._changed = False, Condition()
        self._worker: tuple[multiprocessing.process.BaseProcess, Connection] | None = None
        Thread(target=self._serve, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return self._done < self._asked

    def request(self) -> int:
        """Gives a number for `has_done`, of a run that starts after now."""
        with self._changed:
            self._asked += 1
            self._changed.notify()
            return self._asked

    def has_done(self, number: int) -> bool:
        """A number from before a restart is done once the first run is."""
        return self._done >= min(number, self._asked)

    async def wait(self, number: int, seconds: float | None = None) -> bool:
        with anyio.move_on_after(seconds):
            while not self.has_done(number):
                await anyio.sleep(_POLL_SECONDS)
        return self.has_done(number)

    def close(self) -> None:
        """A run that is cut short loses nothing, and the next start does its work."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        if self._worker:
            self._worker[0].terminate()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.is_busy or self._is_closed)
                if self._is_closed:
                    return
                number = self._asked
            self.step = Step("Starting")
            failure = self._run()
            if failure and not self._is_closed:
                _log.error("%s: %s", self.business, failure)
            self.has_failed, self._done = bool(failure), number

    def _run(self) -> str:
        try:
            if not (self._worker and self._worker[0].is_alive()):
                ours, theirs = (spawning := multiprocessing.get_context("spawn")).Pipe()
                process = spawning.Process(target=_work, args=(self.home, self.business, theirs), daemon=True)
                process.start()
                theirs.close()
                self._worker = process, ours
            self._worker[1].send(None)
            while isinstance(news := self._worker[1].recv(), Step):
                self.step = news
            failure, seconds_to_next = news
            if seconds_to_next:
                (timer := Timer(seconds_to_next, self.request)).daemon = True
                timer.start()
            return str(failure)
        except (EOFError, OSError) as error:
            self._worker = None
            return f"Its run was ended from outside, or by a fault that is shown above. {error}"


def _work(home: Path, business: str, server: Connection) -> None:
    """It ends when the server does, however that ends."""
    for module in ("engine.build", "engine.steps.staging_refresh", "ingest.sync", "staging.conform", "report.render"):
        import_module(f"pipeline_assets.{module}")  # The first file shouldn't wait for these.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sending = Lock()

    def tell(text: str, done: int = 0, total: int = 0) -> None:
        with sending, suppress(OSError):
            server.send(Step(text, done, total))

    with suppress(EOFError, OSError):
        while server.recv() is None:
            try:
                books = Books(home, business, log=tell, progress=tell, caller="the app")
                is_early = any(one.has_unfinished_files for one in books.run(offline=True, unattended=True).built)
                server.send(("", books.context.running.quiet_seconds * is_early))
            except PipelineError as error:
                server.send((str(error), 0))
