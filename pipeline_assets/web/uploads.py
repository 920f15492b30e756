"""Taking files from a form or from a script, and saying how each fared."""

import time
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message

from pipeline_assets.errors import UsageError
from pipeline_assets.fetch.landing import path_in_feed
from pipeline_assets.service.sending.fates import Fate
from pipeline_assets.service.sending.receiving import Receipt
from pipeline_assets.web import words
from pipeline_assets.web.guard import feed_allowed, folder_allowed
from pipeline_assets.web.unsorted import Upload
from pipeline_assets.web.visit import Visit
from pipeline_assets.wording import counted

_MOST_FILES_AT_ONCE = 20
_HOUR = 3600
_IN_MEMORY_BYTES = 1 << 20
_NOT_WAITING = "Those files are no longer waiting. If they are not listed below, choose them again."
_API_STATUS = {"loaded": "loaded", "duplicate": "loaded", "held": "held", "waiting": "held"}


def capped(request: Request, most_bytes: int) -> Request:
    """The same request, which is refused as soon as its body is known to be too large."""
    size = f"{most_bytes // 10**6} MB" if most_bytes >= 10**6 else f"{most_bytes:,} bytes"
    too_large = HTTPException(413, f"That is over {size}, so nothing was taken. Send less at a time.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    seen = 0

    async def receive() -> Message:
        nonlocal seen
        message = await request.receive()
        if (seen := seen + len(message.get("body", b""))) > most_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)


def send_form(visit: Visit, problem: str = "", status: int = 200) -> Response:
    part, folder = visit.number("part") or 1, folder_allowed(visit.grant)
    fates = visit.books.files(folder, (part - 1) * _MOST_FILES_AT_ONCE, _MOST_FILES_AT_ONCE + 1)
    return visit.page(
        "files",
        status,
        here="files",
        feeds=[] if visit.grant.feed else _feeds(visit),
        problem=problem,
        fates=fates[:_MOST_FILES_AT_ONCE],
        part=part,
        has_more=len(fates) > _MOST_FILES_AT_ONCE,
        folder=folder,
        megabytes=visit.site.most_bytes // 10**6,
    )


async def take_files(visit: Visit) -> Response:
    """Nothing lands until all has come, and each file has a place."""
    _count(visit, 0)
    async with capped(visit.request, visit.site.most_bytes).form(max_files=_MOST_FILES_AT_ONCE, max_fields=5) as form:
        files = [
            (one.filename, one.file) for one in form.getlist("file") if isinstance(one, UploadFile) and one.filename
        ]
        feed = feed_allowed(visit.grant, asked if isinstance(asked := form.get("feed"), str) else "")
        _count(visit, len(files))
        try:
            uploads = [await visit.call(_upload, visit, feed, *file) for file in _checked(files)]
            if all(len(one.fits) == 1 for one in uploads):
                return await _land(visit, uploads, [one.fits[0] for one in uploads])
        except UsageError as error:
            return await visit.call(send_form, visit, words.mistake(str(error)), 400)
        return await visit.call(_ask_kinds, visit, await visit.site.unsorted.keep(visit.grant, uploads), uploads)


async def take_kinds(visit: Visit) -> Response:
    known = await visit.call(_feeds, visit)
    files = visit.site.unsorted.take(visit.grant, visit.text("id"))
    try:
        feeds = [one.fits[0] if len(one.fits) == 1 else visit.text(f"kind-{at}") for at, one in enumerate(files)]
        if not files or not set(feeds) <= set(known):
            return await visit.call(send_form, visit, _NOT_WAITING, 410)
        return await _land(visit, files, feeds)
    finally:
        for file in files:
            file.content.close()


def sent(visit: Visit) -> Response:
    folder, given = folder_allowed(visit.grant), visit.request.query_params.getlist("file")[:_MOST_FILES_AT_ONCE]
    receipts = [Receipt(name, sha256) for sha256, _, name in (one.partition(":") for one in given)]
    own = f"{visit.grant.business}/{folder}".rstrip("/") + "/"
    fates = visit.books.fates([receipt for receipt in receipts if receipt.source_file.startswith(own)])
    return visit.page("sent", here="files", fates=fates, folder=folder, has_failed=visit.runner.has_failed)


async def take_from_script(visit: Visit) -> Response:
    feed, name = feed_allowed(visit.grant, visit.request.path_params["feed"]), visit.request.path_params["name"]
    _count(visit, 1)
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as content:
        async for chunk in capped(visit.request, visit.site.most_bytes).stream():
            await visit.call(content.write, chunk)
        content.seek(0)
        receipt = await visit.call(_receive, visit, feed, name, cast(BinaryIO, content))
    await visit.runner.wait(visit.runner.request())
    return JSONResponse(_as_json(await visit.call(visit.books.fates, [receipt]), for_owner=not visit.grant.feed))


def _as_json(fates: list[Fate], for_owner: bool) -> dict[str, object]:
    """A zip archive has fared as its worst file has."""
    statuses = [_API_STATUS.get(fate.status, "refused") for fate in fates]
    worst = max(fates, key=lambda fate: ["loaded", "held", "refused"].index(statuses[fates.index(fate)]))
    headline, rest = words.verdict(worst, for_owner)
    return {
        "status": statuses[fates.index(worst)],
        "rows_read": sum(fate.rows_read for fate in fates if fate.status == "loaded"),
        "rows_rejected": sum(fate.rejected for fate in fates),
        "proof": worst.proof if len({fate.proof for fate in fates}) == 1 else "unproved",
        "message": f"{headline}. {rest}",
    }


def _checked(files: list[tuple[str, BinaryIO]]) -> list[tuple[str, BinaryIO]]:
    if not files:
        raise UsageError("Choose a file first.")
    for name, _ in files:
        path_in_feed(name)
    return files


def _feeds(visit: Visit) -> list[str]:
    return [feed.folder for feed in visit.books.context.business.feeds if not feed.parent]


def _upload(visit: Visit, feed: str, name: str, content: BinaryIO) -> Upload:
    return Upload(name, content, [feed] if feed else visit.books.feeds_for(name, content))


def _ask_kinds(visit: Visit, id: str, files: list[Upload]) -> Response:
    return visit.page("kinds", here="files", id=id, files=files, feeds=_feeds(visit))


async def _land(visit: Visit, files: list[Upload], feeds: list[str]) -> Response:
    pairs = zip(feeds, files, strict=True)
    receipts = [await visit.call(_receive, visit, feed, file.name, file.content) for feed, file in pairs]
    return await visit.updated(visit.links.page("sent", file=[f"{sha256[:16]}:{name}" for name, sha256 in receipts]))


def _receive(visit: Visit, feed: str, name: str, content: BinaryIO) -> Receipt:
    return visit.books.receive(feed, name, content, in_own_folder=bool(visit.grant.feed))


def _count(visit: Visit, files: int) -> None:
    """With none, it only refuses somebody who has no room left, before their files travel."""
    times, now = visit.site.sent_at[visit.grant.business, visit.grant.name], time.monotonic()
    while times and times[0] < now - _HOUR:
        times.popleft()
    if len(times) + max(files, 1) > visit.site.files_per_hour:
        seconds = int(min(times, default=now) + _HOUR - now) + 1
        limit, minutes = visit.site.files_per_hour, counted(seconds // 60 + 1, "minute")
        told = f"That is over {limit:,} files in an hour, so nothing was taken. Try again in {minutes}."
        raise HTTPException(429, told, {"Retry-After": str(seconds)})
    times.extend([now] * files)
