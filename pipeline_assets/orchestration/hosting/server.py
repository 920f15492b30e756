"""Dagster's web server and daemon, as one foreground process that keeps them current and cleans up after them."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote

import dagster as dg
import psutil

from pipeline_assets.engine.error_messages import explained
from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.home import Home
from pipeline_assets.orchestration.hosting.crashes import fail_dead_runs
from pipeline_assets.orchestration.hosting.instance import open_instance
from pipeline_assets.orchestration.inspection.outline import Outline, outline_of

HOST = "127.0.0.1"
CODE_LOCATION = "pipeline_assets.definitions"
_GRACE_SECONDS = 8
_WATCH_SECONDS = 5


def check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UsageError(
            f"Port {port} can't be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None


def graph_address(port: int, business: str) -> str:
    """Its graph without the lists of files, errors and replaced records, which would push the tables off the screen."""
    return f"http://{HOST}:{port}/asset-groups~{quote(f'group:{business} and not tag:layer=audit', safe=':=')}/"


def serve(home: Home, port: int, outline: Outline) -> int:
    """Runs until it is interrupted or terminated. `outline` is the home's as it starts."""
    with open_instance(home.dagster) as instance:
        # With no server, no run can be on its way.
        fail_dead_runs(instance, home, starting_seconds=0)
        try:
            return _run_server(instance, home, port, outline)
        finally:
            fail_dead_runs(instance, home, starting_seconds=0)


def _run_server(instance: dg.DagsterInstance, home: Home, port: int, shown: Outline) -> int:
    environment = os.environ | {
        "PIPELINE_HOME": str(home.root),
        "DAGSTER_HOME": str(home.dagster),
        "PYTHONWARNINGS": "ignore",
    }
    command = [sys.executable, "-m", "dagster", "dev", "-m", CODE_LOCATION, "--log-level", "warning"]
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    server = psutil.Popen(
        [*command, "-h", HOST, "-p", str(port)], env=environment, cwd=home.dagster, start_new_session=True
    )
    family: set[psutil.Process] = {server}
    try:
        while True:
            # Noted as they come, since the children of a process that has died can no longer be found through it.
            family = {process for process in family if process.is_running()} | _descendants(server)
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                return int(server.wait(_WATCH_SECONDS) or 0)
            # While a declaration has a mistake, the last good definitions stay, and their sensors report it.
            with suppress(PipelineError), explained():
                fail_dead_runs(instance, home)
                if (outline := outline_of(home)).supersedes(shown) and _reload(port):
                    shown = outline
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(server, family)


def _reload(port: int) -> bool:
    """Presses Reload definitions. False if the server doesn't answer, as while it starts."""
    mutation = "mutation ($name: String!) { reloadRepositoryLocation(repositoryLocationName: $name) { __typename } }"
    body = json.dumps({"query": mutation, "variables": {"name": CODE_LOCATION}})
    try:
        with closing(HTTPConnection(HOST, port, timeout=120)) as connection:
            connection.request("POST", "/graphql", body, {"Content-Type": "application/json"})
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def _descendants(process: psutil.Process) -> set[psutil.Process]:
    try:
        return set(process.children(recursive=True))
    except psutil.NoSuchProcess:
        return set()


def _stop(server: psutil.Process, family: set[psutil.Process]) -> None:
    """A run that is cut short publishes nothing half done, and the next completes it."""
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, signal.SIG_IGN)
    family |= _descendants(server)
    with suppress(psutil.NoSuchProcess):
        server.terminate()
    psutil.wait_procs([server], timeout=_GRACE_SECONDS)
    alive = [*family, *(child for process in family for child in _descendants(process))]
    for process in alive:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(alive, timeout=2)
