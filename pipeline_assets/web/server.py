"""Serving the app until it is stopped."""

import socket
from collections.abc import Callable

import uvicorn

from pipeline_assets.errors import PipelineError
from pipeline_assets.web.app import make_app
from pipeline_assets.web.visit import Site

_SECONDS_TO_FINISH = 5


def serve(site: Site, host: str, port: int, on_listening: Callable[[], object]) -> None:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PipelineError(f"Nothing can listen at {host}, port {port}: {error.strerror}. Choose another.") from None
    on_listening()
    config = uvicorn.Config(
        make_app(site, {host}),
        access_log=False,  # A link's secret is in its address.
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    uvicorn.Server(config).run([listener])
