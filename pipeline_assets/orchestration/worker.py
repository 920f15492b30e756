"""A head start: building in a second process, so that the data loads while Dagster starts up."""

import gc
import multiprocessing
import os
import signal
import sys
import traceback
from functools import partial
from queue import Queue
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

from pipeline_assets.errors import PipelineError
from pipeline_assets.home import Home
from pipeline_assets.progress import Logger, Progress

if TYPE_CHECKING:
    from pipeline_assets.engine.outcomes import Request


class Worker:
    """Starts up at once, so that it is ready by the time that the run knows what is stale."""

    def __init__(self, home: Home) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_work, args=(home, other_end), daemon=True)
        self._process.start()
        other_end.close()
        self.requests: dict[str, Request] = {}
        self._results: dict[str, Queue[Any]] = {}

    def start(self, requests: dict[str, "Request"], log: Logger, progress: Progress) -> None:
        """Sets it to work on each business's request, in order."""
        self.requests, self._results = requests, {name: Queue() for name in requests}
        Thread(target=self._listen, args=(log, progress), daemon=True).start()

    def result(self, business: str) -> Any:
        """Waits for the next: first the outcomes of the build, and then a description for each that didn't fail."""
        if isinstance(result := self._results[business].get(), Exception):
            raise result
        return result

    def close(self) -> None:
        """Stops it if it is still at work. A run that is cut short publishes nothing."""
        self._process.kill()
        self._process.join()

    def _listen(self, log: Logger, progress: Progress) -> None:
        try:
            self._pipe.send(self.requests)
            while True:
                match self._pipe.recv():
                    case "log", text:
                        log(text)
                    case "progress", *figures:
                        progress(*figures)
                    case "result", business, result:
                        self._results[business].put(result)
        except (EOFError, OSError):
            for results in self._results.values():
                results.put(PipelineError("The process that builds the tables was stopped. The next run completes it."))


def _work(home: Home, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and stops us.
    sys.setswitchinterval(0.0005)  # Threads that come back from native code get the GIL sooner.
    gc.set_threshold(200_000, 20, 100)

    from pipeline_assets.engine.build import build
    from pipeline_assets.engine.error_messages import explained
    from pipeline_assets.engine.graph import graph_of
    from pipeline_assets.engine.project import Project
    from pipeline_assets.orchestration.inspection.description import describe
    from pipeline_assets.storage.snapshots import open_read_only

    try:
        requests = pipe.recv()
    except (EOFError, OSError):
        return
    lock = Lock()

    def send(*message: object) -> None:
        with lock:
            try:
                pipe.send(message)
            except ConnectionError:
                os._exit(1)  # The parent was killed, and nobody is left to record the run.

    for name, request in requests.items():
        try:
            context = Project(home).context(name)
            graph, log = graph_of(context), partial(send, "log")
            send("result", name, outcomes := build(context, request, log, partial(send, "progress")))
            if built := [graph[outcome.name] for outcome in outcomes if not outcome.failure]:
                with explained(), open_read_only(context, log) as warehouse:
                    for step in built:  # Dagster records each while the next is described.
                        send("result", name, describe(warehouse, step))
        except PipelineError as error:
            send("result", name, error)
        except KeyboardInterrupt:  # Polars listens for Ctrl-C by itself.
            return
        except Exception:
            send("result", name, RuntimeError(traceback.format_exc()))
