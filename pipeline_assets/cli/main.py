"""The command line's entry."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from pipeline_assets import __version__
from pipeline_assets.cli import (
    diff,
    files,
    fixes,
    init,
    metrics,
    model_tests,
    profile,
    query,
    run,
    serve,
    status,
    trace,
)
from pipeline_assets.cli.display.terminal import complain
from pipeline_assets.errors import PipelineError

_ENVIRONMENT = {
    # With few arenas, a batch's memory is reused for the next, whichever thread freed it. It saves a fifth of the peak.
    "_RJEM_MALLOC_CONF": "narenas:1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "OPENBLAS_NUM_THREADS": "1",  # Its threads would spin between our small matrices, on cores that have other work.
    "PYDANTIC_DISABLE_PLUGINS": "1",  # Looking for them reads the metadata of every installed package.
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(init.init, init.new),
    *(run.run, run.fetch, model_tests.test, run.ui, status.status, diff.diff, query.history),
    *(query.query, metrics.metrics, query.export, trace.trace, profile.profile, init.dictionary),
    *(files.decide, files.expect, fixes.fix, fixes.alias, files.forget, files.erase, files.rekey),
    *(serve.serve, serve.invite),
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def pipeline(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Turns a folder of exports into a DuckDB warehouse where every row is accounted for.

    It works in PIPELINE_HOME, or else in the current folder.
    """
    if version:
        print(__version__)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # Imports make many objects and little garbage, so the collector would mostly look in vain.
    gc.set_threshold(200_000, 20, 100)
    sys.setswitchinterval(0.0005)  # Threads that come back from native code get the GIL sooner.
    try:
        app()
    except Exception as error:
        from pipeline_assets.engine.error_messages import explain

        if not (explanation := error if isinstance(error, PipelineError) else explain(error)):
            raise
        complain(str(explanation))
        sys.exit(explanation.exit_status)
    finally:
        gc.freeze()  # Spares the last collection, over objects that are about to go anyway.
