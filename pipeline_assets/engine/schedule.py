"""Building steps side by side, each as soon as all that it reads is built, so that no core waits for a small one."""

from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack

from pipeline_assets.engine.graph import Graph, upstream_of
from pipeline_assets.engine.steps.tables import TableStep
from pipeline_assets.progress import Progress
from pipeline_assets.storage.connection import Warehouse

_STEPS_AT_ONCE = 2


class _Stopped(BaseException):
    """Ends a step at its next report of progress."""


def build_side_by_side(
    warehouse: Warehouse,
    graph: Graph,
    names: Collection[str],
    prepare: Callable[[str], bool],
    build: Callable[[str, Warehouse, Progress], None],
    progress: Progress,
) -> None:
    """`prepare` is called in this thread, and says whether to build the step. Each gets a connection of its own.

    Models go one at a time, since each may take all the memory that DuckDB is allowed.
    """
    waiting = {name: set(upstream_of(graph, [name])).intersection(names) for name in graph if name in names}
    running: dict[Future[None], tuple[str, Warehouse, ExitStack]] = {}
    is_stopped = False

    def reported(work: str, done: int, total: int) -> None:
        if is_stopped:
            raise _Stopped
        progress(work, done, total)

    def next_step() -> str | None:
        busy = {name for name, _, _ in running.values()}
        has_model = any(isinstance(graph[name], TableStep) for name in busy)
        ready = (name for name, needs in waiting.items() if needs.isdisjoint([*waiting, *busy]))
        return next((name for name in ready if not (has_model and isinstance(graph[name], TableStep))), None)

    with ExitStack() as connections, ThreadPoolExecutor(_STEPS_AT_ONCE) as pool:
        try:
            while waiting or running:
                if len(running) < _STEPS_AT_ONCE and (name := next_step()):
                    del waiting[name]
                    if prepare(name):
                        own = (closing := connections.enter_context(ExitStack())).enter_context(warehouse.second())
                        running[pool.submit(build, name, own, reported)] = name, own, closing
                    continue
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    running.pop(finished)[2].close()
                    finished.result()
        finally:  # After Ctrl-C, or a fault in one step, the others are not waited out.
            is_stopped = True
            for _, own, _ in running.values():
                own.connection.interrupt()
