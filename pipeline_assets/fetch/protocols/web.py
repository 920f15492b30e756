"""HTTP, for links and WebDAV: where a password may go, and what each answer means."""

import base64
import ipaddress
import logging
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

import httpx

from pipeline_assets import __version__
from pipeline_assets.declarations.sources import is_loopback
from pipeline_assets.fetch.content import check_answer
from pipeline_assets.fetch.faults import Fault, PassingFault, paced
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.protocols.folders import Entry, Server
from pipeline_assets.fetch.protocols.internet import moment, verifying_context
from pipeline_assets.readers.limits import MEGABYTE, check_size

PASSING = (httpx.TransportError, httpx.DecodingError)
_MOST_REDIRECTS = 10
_MOST_LISTING_BYTES = 200 * MEGABYTE
_BUSY = (408, 423, 425, 429, 500, 502, 503, 504)
_ADVICE = {401: " Check the user and password_env.", 403: " Check that it is still shared.", 404: " Check the address."}

for _library in ("httpx", "httpcore"):
    logging.getLogger(_library).setLevel(logging.WARNING)  # Below that they log each address, which may be a secret.


class Web:
    def __init__(self, intake: Intake) -> None:
        address, self.timeout_seconds = intake.address, intake.source.timeout_seconds
        self.root = httpx.URL(f"{'https' if address.scheme.endswith('s') else 'http'}://{address.server}")
        basic = f"Basic {base64.b64encode(f'{address.user}:{address.password}'.encode()).decode()}"
        self._authorization = basic if address.user else address.password and f"Bearer {address.password}"
        self._client = httpx.Client(
            verify=verifying_context(),
            timeout=self.timeout_seconds,
            trust_env=not is_loopback(address.host),  # A proxy would see a password that is sent in the clear.
            headers={"User-Agent": f"pipeline-assets/{__version__}", "Accept-Encoding": "identity"},
        )

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def request(
        self, method: str, target: str, headers: Mapping[str, str] = {}, content: bytes | None = None
    ) -> Iterator[httpx.Response]:
        """`target` is a path and query, as they are sent. The answer is 200, 207 or 304, and its body is unread."""
        url = httpx.URL(f"{self.root}{target or '/'}")
        for _ in range(_MOST_REDIRECTS + 1):
            signed = {"Authorization": self._authorization} if self._authorization and is_ours(self.root, url) else {}
            request = self._client.build_request(method, url, headers={**headers, **signed}, content=content)
            with closing(self._client.send(request, stream=True)) as response:
                if not response.has_redirect_location:
                    _check_status(response)
                    yield response
                    return
                check_redirect(url, url := url.join(response.headers["Location"]).copy_with(userinfo=b""))
        raise Fault("It redirects in a circle, as a login does. Use a link that downloads the file itself.")

    def listing(self, response: httpx.Response) -> bytes:
        body = bytearray()
        for chunk in paced(response.iter_bytes(), self.timeout_seconds):
            body += chunk
            check_size(len(body), _MOST_LISTING_BYTES, "Its listing", "Name a folder with fewer files.")
        return bytes(body)


class WebFolder(Server):
    passing = PASSING

    def __init__(self, web: Web) -> None:
        self.web, self._media_type = web, ""

    def chunks(self, path: str) -> Generator[bytes, None, None]:
        with self.web.request("GET", quote(path)) as response:
            self._media_type = media_type(response)
            yield from body_of(response, path)

    def check(self, download: Path, file: Entry) -> None:
        check_answer(download, file.name, self._media_type)


def is_ours(root: httpx.URL, url: httpx.URL) -> bool:
    """Whether it is on the server that the password is for, and as well protected."""
    return (url.scheme, url.host, url.port) == (root.scheme, root.host, root.port)


def check_redirect(url: httpx.URL, to: httpx.URL) -> None:
    if to.scheme not in ("https", url.scheme):
        raise Fault("It redirects to a connection that is not encrypted.")
    if _is_this_machine(to.host) and not _is_this_machine(url.host):
        raise Fault("It redirects to this machine, or to an address that only this machine can reach.")


def body_of(response: httpx.Response, name: str) -> Iterator[bytes]:
    """Some servers call a .gz file's own packing an encoding."""
    return response.iter_raw() if name.lower().endswith(".gz") else response.iter_bytes()


def described(path: str, response: httpx.Response) -> Entry:
    headers = response.headers
    size = None if "Content-Encoding" in headers else headers.get("Content-Length")
    return Entry(path, False, size and int(size), moment(headers.get("Last-Modified")), headers.get("ETag"))


def media_type(response: httpx.Response) -> str:
    return str(response.headers.get("Content-Type", "")).partition(";")[0].strip().lower()


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_link_local or address.is_unspecified
    return is_loopback(host)


def _check_status(response: httpx.Response) -> None:
    if (status := response.status_code) in (HTTPStatus.OK, HTTPStatus.MULTI_STATUS, HTTPStatus.NOT_MODIFIED):
        return
    said = f"It answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status not in _BUSY:
        raise Fault(f"{said}.{_ADVICE.get(status, '')}")
    after = response.headers.get("Retry-After", "")
    raise PassingFault(f"{said}.", int(after) if after.isdecimal() else (moment(after) or 0) - time.time())
