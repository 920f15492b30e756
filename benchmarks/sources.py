"""Fetching from real servers on loopback, each with 5,000 files or messages. It needs rclone on PATH."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

_BUSINESS = """from pipeline_assets.api import *

business = Business("Shop", feeds=[Feed("sales", "Sales.", columns=[Whole("no"), Exact("amount")])])
"""
_KINDS = ("file", "sftp", "webdav", "http", "s3", "imaps")


def time_sources(home: Path, count: int, time: Callable[[str, str], None]) -> None:
    from pipeline_assets_tests.fetch.servers import HOST, PASSWORD, Moto, Pymap, Rclone, Share, mail

    (home / "businesses/shop").mkdir(parents=True)
    (home / "businesses/shop/business.py").write_text(_BUSINESS)
    files = {f"{number:05}.csv": f"no,amount\n{number},1\n" for number in range(count)}
    environment = {"TILL_PASSWORD": PASSWORD, "AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": HOST}
    for kind in _KINDS:
        folder, makers = home / "servers" / kind, {"file": Share, "s3": Moto, "imaps": Pymap}
        with patch.dict(os.environ, environment):
            server = makers[kind](folder) if kind in makers else Rclone(folder, kind, cache_time="1h")
            if isinstance(server, Share):  # Before rclone starts, which then keeps its listing.
                for name, content in files.items():
                    server.put(name, content)
            with server:
                place = '/*.csv"'
                if isinstance(server, Moto):
                    for name, content in files.items():
                        server.put(name, content)
                elif isinstance(server, Pymap):
                    server.deliver("Books", (mail(n, [file]) for n, file in enumerate(files.items())))
                    os.environ["SSL_CERT_FILE"], place = str(server.authority), '/Books"\nsenders = ["*@example.org"]'
                source = f'[[sources]]\nfeed = "shop/sales"\nurl = "{server.url}{place}\n{server.settings}'
                (home / "pipeline.toml").write_text(source)
                time(f"fetch, {kind}: {count:,} new files", "pipeline fetch shop")
                assert len(list(home.glob("materials/**/*.csv"))) == count
                time(f"fetch, {kind}: nothing new", "pipeline fetch shop")
        shutil.rmtree(home / "materials")
