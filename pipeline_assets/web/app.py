"""The app's addresses, each with what it takes to use it."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from inspect import iscoroutinefunction
from typing import Any, NamedTuple, cast

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.service.access import open_grants
from pipeline_assets.web import deciding, joining, uploads, viewing, words
from pipeline_assets.web.guard import Gate, Needs, admitted
from pipeline_assets.web.visit import Site, Visit, page

_MOST_FORM_BYTES = 200_000
_OUR_FAULT = f"Something went wrong on our side. Nothing that you sent before is lost. {words.ASK_THE_ANALYST}"
_NOT_FOUND = "There is no such page."


class Address(NamedTuple):
    method: str
    path: str
    needs: Needs
    handler: Callable[..., Any]


ADDRESSES = [
    Address("GET", "/", Needs.NOTHING, joining.front_door),
    Address("GET", "/app.css", Needs.NOTHING, joining.stylesheet),
    Address("PUT", "/api/{business}/{feed}/{name}", Needs.TOKEN, uploads.take_from_script),
    Address("GET", "/{business}/", Needs.SESSION, viewing.front_page),
    Address("GET", "/{business}/files", Needs.SESSION, uploads.send_form),
    Address("POST", "/{business}/files", Needs.SESSION, uploads.take_files),
    Address("POST", "/{business}/kinds", Needs.OWNER, uploads.take_kinds),
    Address("GET", "/{business}/sent", Needs.SESSION, uploads.sent),
    Address("GET", "/{business}/working", Needs.SESSION, viewing.working),
    Address("POST", "/{business}/leave", Needs.SESSION, joining.sign_out),
    Address("GET", "/{business}/open/{link}", Needs.OWNER, viewing.opened),
    Address("GET", "/{business}/file", Needs.OWNER, viewing.file),
    Address("GET", "/{business}/line", Needs.OWNER, viewing.line),
    Address("GET", "/{business}/names", Needs.OWNER, viewing.names),
    Address("GET", "/{business}/history", Needs.OWNER, viewing.history),
    Address("GET", "/{business}/workbook", Needs.OWNER, viewing.workbook),
    Address("POST", "/{business}/answer", Needs.OWNER, deciding.answer),
    Address("POST", "/{business}/total", Needs.OWNER, deciding.expect),
    Address("POST", "/{business}/forget", Needs.OWNER, deciding.forget),
    Address("POST", "/{business}/fix", Needs.OWNER, deciding.fix),
    Address("POST", "/{business}/names", Needs.OWNER, deciding.alias),
    Address("POST", "/{business}/take-back", Needs.OWNER, deciding.take_back),
    # Last, so that a business may be named join.
    Address("GET", "/join/{secret}", Needs.NOTHING, joining.show_link),
    Address("POST", "/join/{secret}", Needs.NOTHING, joining.use_link),
]


def make_app(site: Site, hosts: set[str]) -> ASGIApp:
    @asynccontextmanager
    async def running(_: Starlette) -> AsyncIterator[None]:
        for business in {grant.business for grant in open_grants(site.home)}:
            site.runner(business).request()  # A file may have been taken just before the last stop.
        yield
        for runner in site.runners.values():
            runner.close()

    def told(request: Request, error: Exception) -> Response:
        return _error_page(site, request, error)

    failures = dict.fromkeys((HTTPException, PipelineError, RefusedFile, ClientDisconnect, Exception), told)
    routes = [_route(site, address) for address in ADDRESSES]
    return Gate(
        GZipMiddleware(Starlette(routes=routes, exception_handlers=failures, lifespan=running)), site.home, hosts
    )


def _route(site: Site, address: Address) -> Route:
    async def endpoint(request: Request) -> Response:
        if address.needs is Needs.NOTHING:
            return cast(Response, await run_in_threadpool(address.handler, site, request))
        grant = await run_in_threadpool(admitted, site.home, request, address.needs)
        given = dict(request.query_params)
        if address.method == "POST" and address.handler is not uploads.take_files:
            async with uploads.capped(request, _MOST_FORM_BYTES).form(max_files=0, max_fields=3_000) as form:
                given = {name: value for name, value in form.items() if isinstance(value, str)}
        visit, handler = Visit(site, request, grant, given), address.handler
        return cast(Response, await (handler(visit) if iscoroutinefunction(handler) else visit.call(handler, visit)))

    return Route(address.path, endpoint, methods=[address.method])


def _error_page(site: Site, request: Request, error: Exception) -> Response:
    """The server's log gets the cause. A message that names a path of this machine is the analyst's."""
    match error:
        case HTTPException(status_code=404 | 405):
            status, message = error.status_code, _NOT_FOUND
        case HTTPException():
            status, message = error.status_code, error.detail
        case ClientDisconnect():
            status, message = 400, "It was cut off, so nothing was taken. Send it again."
        case UsageError() | RefusedFile() if str(site.home.root) not in str(error):
            status, message = 400, words.mistake(str(error))
        case _:
            status, message = 500, _OUR_FAULT
            logging.getLogger("uvicorn.error").error("%s", error)
    headers = error.headers if isinstance(error, HTTPException) else None
    if request.url.path.startswith("/api/") and (request.method == "PUT" or "authorization" in request.headers):
        return JSONResponse({"status": "refused", "rows_read": 0, "proof": None, "message": message}, status, headers)
    (response := page("error", status, message=message, is_stranger=status in (401, 410))).headers.update(headers or {})
    return response
