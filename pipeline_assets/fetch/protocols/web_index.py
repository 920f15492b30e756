"""A folder that a web server shows as a page of links."""

from html.parser import HTMLParser
from multiprocessing.pool import ThreadPool
from urllib.parse import quote, unquote, urljoin, urlsplit

from pipeline_assets.fetch.faults import Fault, PassingFault
from pipeline_assets.fetch.protocols.folders import Entry
from pipeline_assets.fetch.protocols.web import WebFolder, described

_REQUESTS_AT_ONCE = 4


class _Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.links: list[str] = []
        self.asks_for_password = False
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.links += [value for name, value in attrs if (tag, name) == ("a", "href") and value]
        self.asks_for_password |= tag == "input" and ("type", "password") in attrs


class WebIndex(WebFolder):
    def entries(self, folder: str) -> list[Entry]:
        """Only the links to what lies in the folder itself."""
        address = f"{self.web.root}{quote(folder)}/"
        with self.web.request("GET", f"{quote(folder)}/") as response:
            page = _Page(self.web.listing(response).decode(response.encoding or "utf-8", "replace"))
        if page.asks_for_password:
            raise Fault("It answered with a login page, and not with a list of files.")
        links = (urlsplit(urljoin(address, link)) for link in page.links)
        paths = {unquote(link.path) for link in links if link.hostname == urlsplit(address).hostname}
        inside = (path for path in paths if path.rstrip("/").rpartition("/")[0] == folder)
        return [Entry(path.rstrip("/"), is_folder=path.endswith("/")) for path in inside]

    def entry(self, path: str) -> Entry:
        """A dead link stays undescribed, and fails by itself when it is downloaded."""
        try:
            with self.web.request("HEAD", quote(path)) as response:
                response.read()  # Frees the connection for the next.
                file, headers = described(path, response), response.headers
                # Only a server that offers ranges serves files from a disk. Others may date each answer anew.
                is_made_now = "Accept-Ranges" not in headers and headers.get("Last-Modified") == headers.get("Date")
                return file._replace(modified=None) if is_made_now else file
        except PassingFault:
            raise
        except Fault:
            return Entry(path)

    def described(self, files: list[Entry]) -> list[Entry]:
        with ThreadPool(_REQUESTS_AT_ONCE) as pool:
            return pool.map(self.entry, [file.path for file in files])
