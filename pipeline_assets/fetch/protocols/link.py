"""A link that downloads one file, such as a shared sheet."""

import time
import zipfile
from contextlib import closing
from http import HTTPStatus
from pathlib import Path

import httpx

from pipeline_assets.fetch.content import check_answer
from pipeline_assets.fetch.faults import PassingFault, paced
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.landing import check_download
from pipeline_assets.fetch.protocols.folders import FolderFetch
from pipeline_assets.fetch.protocols.internet import moment
from pipeline_assets.fetch.protocols.web import PASSING, Web, body_of, described, media_type
from pipeline_assets.fetch.protocols.web_index import WebIndex
from pipeline_assets.fingerprint import fingerprint

__all__ = ["PASSING", "fetch"]
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def fetch(intake: Intake) -> None:
    with closing(Web(intake)) as web:
        (_LinkFetch(intake, web) if intake.address.is_link else FolderFetch(intake, WebIndex(web))).run()


class _LinkFetch:
    def __init__(self, intake: Intake, web: Web) -> None:
        address, self.intake, self.web = intake.address, intake, web
        self.target = address.written_path + (f"?{address.query}" if address.query else "")
        self.name = intake.source.save_as or address.path.rpartition("/")[2]
        self.key = fingerprint("link", self.name)
        # Another link's ETag says nothing of this one's file.
        self.link = fingerprint(address.server, self.target)

    def run(self) -> None:
        memory = self.intake.memory
        known = memory.recall(self.key, "validators") if memory.recall(self.key, "link") == self.link else {}
        with self.web.request("GET", self.target, {_CONDITIONS[name]: known[name] for name in known}) as response:
            if response.status_code == HTTPStatus.NOT_MODIFIED:
                # A server also answers so for a file that was replaced by an older one, but may give its time.
                if "ETag" in known or response.headers.get("Last-Modified") in (None, known.get("Last-Modified")):
                    return
                seen, seconds = None, 0.0
            elif (seconds := self._seconds_to_watch(response)) <= 0:
                self._take(response)
                return
            else:
                seen = described(self.name, response)
                self.intake.log(f"Waiting {seconds:.0f} s, in case {self.intake.source.label} is still being written.")
        time.sleep(seconds)
        with self.web.request("GET", self.target) as response:
            if seen in (None, described(self.name, response)):
                self._take(response)
            else:
                self.intake.unfinished.add(self.name)

    def _seconds_to_watch(self, response: httpx.Response) -> float:
        """Only a server that offers ranges serves files from a disk. Others say that each answer was just made."""
        age, quiet = _age(response), self.intake.context.running.quiet_seconds
        return min(quiet, quiet - age) if age is not None and response.headers.get("Accept-Ranges") == "bytes" else 0

    def _take(self, response: httpx.Response) -> None:
        intake, file = self.intake, described(self.name, response)
        check_download(file.size or 0, intake.size_limit(self.name))
        content = intake.memory.recall(self.key, "content")

        def is_known(digest: str) -> bool:
            return bool(digest == content)

        def check(download: Path) -> None:
            check_answer(download, self.name, media_type(response))
            has_an_end = {"content-length", "transfer-encoding"} & set(response.headers) or zipfile.is_zipfile(download)
            if not has_an_end and self._is_longer_than(download.stat().st_size):
                raise PassingFault("The download broke off.")

        origin = intake.origin(intake.address.path)
        digest = intake.take([self.name], body_of(response, self.name), origin, file.modified, is_known, check)
        intake.memory.note({self.key: {"link": self.link, "validators": _validators(response), "content": digest}})

    def _is_longer_than(self, size: int) -> bool:
        """An answer that gives no length ends as a lost connection does, so only a second one can tell."""
        with self.web.request("GET", self.target) as response:
            for chunk in paced(body_of(response, self.name), self.web.timeout_seconds):
                if (size := size - len(chunk)) < 0:
                    return True
        return False


def _age(response: httpx.Response) -> float | None:
    """By the server's own clock."""
    modified, now = (moment(response.headers.get(name)) for name in ("Last-Modified", "Date"))
    return None if modified is None else (now or time.time()) - modified


def _validators(response: httpx.Response) -> dict[str, str]:
    """A time in whole seconds can't show a second change in the second in which it was read (RFC 9110, 8.8.2.2)."""
    names = ["ETag", "Last-Modified"] if (_age(response) or 0) >= 1 else ["ETag"]
    return {name: response.headers[name] for name in names if name in response.headers}
