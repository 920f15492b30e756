"""WebDAV, as Nextcloud and most network drives offer it."""

from contextlib import closing
from http import HTTPStatus
from urllib.parse import quote, unquote, urlsplit
from xml.etree.ElementTree import ParseError

from webdav4.multistatus import MultiStatusResponse, Response

from pipeline_assets.fetch.faults import Fault
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.protocols.folders import Entry, FolderFetch
from pipeline_assets.fetch.protocols.web import PASSING, Web, WebFolder

__all__ = ["PASSING", "fetch"]
_QUESTION = (
    b'<?xml version="1.0" encoding="utf-8"?><propfind xmlns="DAV:"><prop>'
    b"<resourcetype/><getcontentlength/><getlastmodified/><getetag/></prop></propfind>"
)


class _WebDav(WebFolder):
    """webdav4 reads the answers. Its own requests cut a name at `#`, and follow redirects by other rules."""

    def entries(self, folder: str) -> list[Entry]:
        """The answer has the folder itself, which is the shortest path in it."""
        own, *inside = sorted(self._ask(f"{folder}/", depth=1), key=lambda answer: len(_path_of(answer)))
        if any(answer.status_code == HTTPStatus.INSUFFICIENT_STORAGE for answer in (own, *inside)):
            raise Fault("It cut its listing short. Name a folder with fewer files.")
        return [_entry(f"{folder}/{_path_of(answer).rpartition('/')[2]}", answer) for answer in inside]

    def entry(self, path: str) -> Entry:
        return _entry(path, self._ask(path, depth=0)[0])

    def _ask(self, path: str, depth: int) -> list[Response]:
        headers = {"Depth": str(depth), "Content-Type": "application/xml"}
        with self.web.request("PROPFIND", quote(path), headers, _QUESTION) as response:
            body = self.web.listing(response) if response.status_code == HTTPStatus.MULTI_STATUS else b""
        try:
            return [*MultiStatusResponse(body).responses.values()]
        except ParseError:
            raise Fault("It did not answer as a WebDAV server does. Check the address.") from None


def _path_of(answer: Response) -> str:
    return unquote(urlsplit(answer.href, allow_fragments=False).path).rstrip("/")


def _entry(path: str, answer: Response) -> Entry:
    about = answer.properties
    modified = about.modified.timestamp() if about.modified else None
    return Entry(path, bool(about.collection), about.content_length, modified, about.etag)


def fetch(intake: Intake) -> None:
    with closing(Web(intake)) as web:
        FolderFetch(intake, _WebDav(web)).run()
