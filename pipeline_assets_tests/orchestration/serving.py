import signal
import socket
import time
from contextlib import contextmanager

import psutil


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.5)


@contextmanager
def serving(site, stop_with=signal.SIGTERM):
    """Runs `pipeline ui`, and sees that it listens on loopback alone and leaves no process behind."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = site.start("pipeline", "ui", "--port", str(port))

    def logical_file():
        return psutil.Process(server.pid).children(recursive=True)

    def listening():
        pids = {process.pid for process in logical_file()}
        return {c.laddr for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN and c.pid in pids}

    try:
        eventually(lambda: ("127.0.0.1", port) in listening())
        assert {address.ip for address in listening()} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        yield f"http://127.0.0.1:{port}"
    finally:
        processes = logical_file()
        server.send_signal(stop_with)
        said = server.communicate(timeout=60)[0]
    assert server.returncode == 0, said
    assert [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
