"""Times the owner's app over HTTP, on a home whose mills are loaded."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from html import unescape
from pathlib import Path
from statistics import median

import httpx

from pipeline_assets import Books

SENDERS = 20
_HEADER = "record_id,farmer_name,paddy_weight_kg,moisture_pct,grade,price_mmk,mill_date,intake_time\n"
_ROWS = 40


def time_app(home: Path, first_day: date) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        url, books = f"http://127.0.0.1:{free.getsockname()[1]}", Books(home, "mill")
    links = [books.invite(f"Sender {n}", feed="mill1", url=url).secret for n in range(SENDERS)]
    command = [Path(sys.executable).with_name("pipeline"), "serve", "--port", url.rpartition(":")[2]]
    with subprocess.Popen(command, env=os.environ | {"PIPELINE_HOME": str(home)}, stdout=subprocess.PIPE) as server:
        try:
            server.stdout and server.stdout.readline()
            owner, *senders = (_joined(url, link) for link in [books.invite("Owner", url=url).secret, *links])
            _settled(owner, owner.get("/mill/working?run=1"))
            _time_pages(owner)
            days = (first_day + timedelta(n) for n in range(1_000))
            _say("app: a day's file, from upload to result", lambda: _send(owner, next(days)), laps=3)
            before, own_days = _count(books), [next(days) for _ in senders]
            with ThreadPoolExecutor(SENDERS) as pool:
                _say(f"app: {SENDERS} senders at once", lambda: list(pool.map(_send, senders, own_days)), laps=1)
            if (arrived := _count(books) - before) != SENDERS * _ROWS:
                sys.exit(f"{arrived} of {SENDERS * _ROWS} rows arrived")
        finally:
            server.terminate()


def _time_pages(owner: httpx.Client) -> None:
    def first_link(path: str, pattern: str) -> str:
        return unescape(re.findall(pattern, owner.get(path).text, re.DOTALL)[0])

    statement = first_link("/mill/", r'id="farmers".*?href="(/mill/open/[^"]+)"')
    pages = {
        "figures": "/mill/",
        "a statement": statement,
        "a line": first_link(statement, r'href="(/mill/line[^"]+)"'),
    }
    pages |= {"a file": first_link("/mill/files", r'href="(/mill/file\?[^"]+)"')}
    for name, path in (pages | {name: f"/mill/{name}" for name in ("files", "names", "history")}).items():
        _say(f"app: the page of {name}", lambda path=path: owner.get(path).raise_for_status(), laps=5)


def _joined(url: str, link: str) -> httpx.Client:
    client = httpx.Client(base_url=url, follow_redirects=True, timeout=120, trust_env=False)
    client.post(link).raise_for_status()
    return client


def _send(client: httpx.Client, day: date) -> None:
    rows = "".join(f"{n},Farmer {n},{500 + n},14,A,300000,{day},{day}T08:{n:02}\n" for n in range(1, _ROWS + 1))
    if f"{_ROWS} rows read" not in _settled(
        client, client.post("/mill/files", files={"file": (f"{day}.csv", _HEADER + rows)})
    ):
        sys.exit(f"The file of {day} was not read")


def _settled(client: httpx.Client, response: httpx.Response) -> str:
    while "refresh" in response.headers:
        time.sleep(float(response.headers["refresh"]))
        response = client.get(response.url)
    return response.text


def _count(books: Books) -> int:
    return int(books.query("select count(*) from stg_mill1_daily").item())


def _say(label: str, action: Callable[[], object], laps: int) -> None:
    seconds = []
    for _ in range(laps):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    print(f"{label:<58}{median(seconds):>8.2f} s", flush=True)
