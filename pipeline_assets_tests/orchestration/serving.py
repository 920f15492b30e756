import json
import signal
import socket
import time
from contextlib import contextmanager, suppress
from urllib.request import Request, urlopen

import psutil


def eventually(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(1)


def ask(address, query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    with urlopen(Request(f"{address}/graphql", body, {"Content-Type": "application/json"})) as response:
        return json.load(response)["data"]


@contextmanager
def serving(site, stop_with=signal.SIGTERM, command=("pipeline", "ui")):
    """Runs Dagster's UI, and sees that it listens on loopback alone and leaves no process behind."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = site.start(*command, "--port", str(port))

    def family():
        return psutil.Process(server.pid).children(recursive=True)

    def listening():
        pids = {process.pid for process in family()}
        return {c.laddr for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN and c.pid in pids}

    try:
        eventually(lambda: ("127.0.0.1", port) in listening())
        assert {address.ip for address in listening()} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        yield f"http://127.0.0.1:{port}"
    finally:
        processes = family()
        server.send_signal(stop_with)
        for process in processes if stop_with == signal.SIGKILL else ():  # As in a power cut.
            with suppress(psutil.NoSuchProcess):
                process.kill()
        said = server.communicate(timeout=120)[0]
        psutil.wait_procs(processes, timeout=5)
    assert server.returncode in (0, -signal.SIGKILL), said
    assert [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
