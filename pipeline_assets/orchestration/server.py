"""Dagster's web server and daemon, as one foreground process that cleans up after itself."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil

from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home
from pipeline_assets.orchestration.instance import open_instance

HOST = "127.0.0.1"
_GRACE_SECONDS = 8


def check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UsageError(
            f"Port {port} can't be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None


def serve(home: Home, port: int) -> int:
    """Runs until it is interrupted or terminated."""
    open_instance(home.dagster).dispose()
    environment = os.environ | {
        "PIPELINE_HOME": str(home.root),
        "DAGSTER_HOME": str(home.dagster),
        "PYTHONWARNINGS": "ignore",
    }
    command = [sys.executable, "-m", "dagster", "dev", "-m", "pipeline_assets.definitions", "--log-level", "warning"]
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
                return int(server.wait(1) or 0)
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(server, family)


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
