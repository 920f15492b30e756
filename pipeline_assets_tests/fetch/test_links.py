"""A link, on a server that misbehaves on request, and on rclone for what real servers do."""

import gzip
import io
import logging
import time
from contextlib import ExitStack
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
import xlsxwriter

from pipeline_assets import PipelineError
from pipeline_assets.fetch.protocols.web import check_redirect, is_ours
from pipeline_assets_tests.fetch.servers import HOST, PASSWORD, Rclone
from pipeline_assets_tests.fetch.shop import day

pytestmark = pytest.mark.sources
NAMED, SIGNED = 'save_as = "sales.csv"\n', 'password_env = "TILL_PASSWORD"\n'


def answer(body="", status=200, **headers):
    body = body.encode() if isinstance(body, str) else body
    headers = ({"Content_Length": len(body)} if isinstance(body, bytes) else {}) | headers
    return status, {name.replace("_", "-"): value for name, value in headers.items() if value is not None}, body


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Gives the next answer, and the last one for ever."""
        self.server.requests.append(self.headers)
        answers = self.server.answers
        status, headers, body = answers.pop(0) if len(answers) > 1 else answers[0]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body():
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    with ExitStack() as running:

        def serve(*answers):
            server = running.enter_context(ThreadingHTTPServer((HOST, 0), Handler))
            server.answers, server.requests, server.handle_error = list(answers), [], lambda *_: None
            server.url = f"http://{HOST}:{server.server_port}"
            Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            running.callback(server.shutdown)
            return server

        yield serve


@pytest.fixture
def link(shop, serve):
    """It has given one good version."""
    server = serve(answer(day(1)))
    shop.source(f"{server.url}/export?format=csv", NAMED + "max_mb = 1\ntimeout_seconds = 0.5")
    assert shop.fetch() == ["sales.csv"]
    return server


def trickle():
    while True:
        yield b"1"
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (answer("\ufeff\n<!-- x --><!DOCTYPE html><form>Sign in</form>", Content_Type="text/csv"), "login page"),
        (answer("<p>Session expired</p>", Content_Type="text/html"), "login page"),
        (answer('{"error": "expired"}', Content_Type="application/json"), "JSON"),
        (answer(""), "empty file"),
        (answer(day(2), Content_Length=500), "connection failed"),
        (answer(b"20\r\ndate,item", Content_Length=None, Transfer_Encoding="chunked"), "connection failed"),
        (answer(day(2), 206), "206"),
        (answer("", 404), "404 Not Found"),
        (answer("", 302, Location="/login"), "circle"),
        (answer("", Content_Length=10**12), "over the limit of 1 MB"),
        (answer(lambda: iter(lambda: b"x" * 65536, None)), "over the limit of 1 MB"),
        (answer(gzip.compress(b"x" * 5_000_000), Content_Encoding="gzip"), "over the limit of 1 MB"),
        (answer(trickle), "too slow"),
        (answer("", 429, Retry_After="3600"), "429"),
    ],
)
def test_what_is_not_the_file_never_replaces_it(shop, link, bad, said):
    link.answers = [bad]
    assert said in shop.failure() and shop.files() == {"sales.csv": day(1)}
    link.answers = [answer(day(2), Content_Type="text/html")]
    assert shop.fetch() == ["sales.csv"]


def test_an_answer_with_no_length_is_held_against_a_second(shop, link):
    link.answers = [answer(day(2, 1250)[:-3], Content_Length=None), answer(day(2, 1250), Content_Length=None)]
    assert shop.fetch() == ["sales.csv"] and shop.files() == {"sales.csv": day(2, 1250)}


def test_a_busy_server_is_given_the_time_that_it_asks_for(shop, link, monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    link.answers = [answer("", 503), answer("", 502), answer("", 429, Retry_After="7"), answer(day(2))]
    assert shop.fetch() == ["sales.csv"] and waits == [0.01, 0.02, 7]


def test_a_listed_file_that_keeps_failing_holds_up_no_other_and_is_given_up(shop, serve, monkeypatch):
    def by_path(handler):
        page = answer('<a href="../">Up</a><a href="?C=M">By time</a><a href="a.csv">A</a><a href="/in/b.csv">B</a>')
        server.answers = [{"/in/": page, "/in/a.csv": answer("", 503), "/in/b.csv": answer(day(1))}[handler.path]]
        get(handler)

    server, get = serve(), Handler.do_GET
    monkeypatch.setattr(Handler, "do_GET", by_path)
    shop.source(f"{server.url}/in/*.csv")
    assert "a.csv: It answered 503" in shop.failure() and list(shop.files()) == ["b.csv"]


def test_s3_is_tried_again_while_it_is_busy(shop, serve):
    listing = "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
    busy, denied = (
        f"<Error><Code>{code}</Code><Message>No.</Message></Error>" for code in ("SlowDown", "AccessDenied")
    )
    server = serve(answer(busy, 503), answer(listing), answer(denied, 403))
    shop.source("s3://till@exports/*.csv", f'{SIGNED}endpoint_url = "{server.url}"')
    assert shop.fetch() == [] and "busy or down" in shop.said[0]
    assert "Check the keys" in shop.failure()


def test_a_password_follows_a_redirect_only_on_its_own_server(shop, serve):
    other = serve(answer(day(1)))
    ours = serve(answer("", 302, Location="/moved"), answer("", 307, Location=f"{other.url}/file"))
    shop.source(ours.url.replace("//", "//till@"), NAMED + SIGNED)
    assert shop.fetch() == ["sales.csv"]
    assert [bool(request["Authorization"]) for request in ours.requests + other.requests] == [True, True, False]


def test_the_rules_for_redirects():
    """These only compare addresses."""
    root = httpx.URL("https://example.org")
    assert is_ours(root, httpx.URL("https://EXAMPLE.org:443/a"))
    assert not any(is_ours(root, httpx.URL(url)) for url in ("https://a.example.org", "https://example.org:8443"))
    check_redirect(httpx.URL("http://example.org"), httpx.URL("https://example.com"))
    for url in ("http://example.org", "file:///etc/a.csv", "https://localhost", "https://[::ffff:127.0.0.1]"):
        with pytest.raises(PipelineError, match="It redirects to"):
            check_redirect(root, httpx.URL(url))


def test_a_secret_link_is_in_no_message_log_or_file(shop, serve, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    server = serve(answer("", 503), answer(day(1)), answer("", 302, Location="http://[/d/synthetic-key-91/"))
    monkeypatch.setenv("SHEET", f"{server.url}/d/synthetic-key-91/export?token=synthetic-token")
    shop.source(None, f'url_env = "SHEET"\n{NAMED}')
    assert shop.fetch() and "$SHEET" in shop.failure() and shop.total() == (1, 1)
    said = [shop.failure(), caplog.text, *shop.said, shop.site.ask("trace", "shop", "stg_sales")]
    assert "From $SHEET" in said[-1] and "synthetic" not in "".join(said)
    assert [p for p in shop.site.root.rglob("*") if p.is_file() and b"synthetic" in p.read_bytes()] == []
    monkeypatch.delenv("SHEET")
    assert "SHEET is not set" in shop.failure()


def test_a_sheet_that_is_exported_anew_each_time_is_news_only_when_it_is_edited(shop, serve):
    def export(amount, minute):
        with xlsxwriter.Workbook(file := io.BytesIO()) as book:
            book.set_properties({"created": datetime(2025, 3, 13, 8, minute)})
            book.add_worksheet().write_column(0, 0, ["amount", amount])
        return file.getvalue()

    bodies = [export(1, 1), export(1, 2), export(2, 3)[:-30], export(2, 4), day(1)]
    shop.source(serve(*map(answer, bodies)).url, 'save_as = "sales.xlsx"')
    assert [shop.fetch() for _ in range(3)] == [["sales.xlsx"], [], ["sales.xlsx"]]
    assert "is no xlsx file" in shop.failure()


@pytest.mark.parametrize("scheme", ["https", "webdav"])
def test_a_real_server_is_asked_whether_the_file_has_changed(shop, tmp_path, scheme, downloads, monkeypatch):
    """Over HTTP rclone gives a time alone, and over WebDAV an ETag too."""
    with Rclone(tmp_path / "server", scheme) as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certify() and server.authority))
        shop.source(f"{server.url.replace('webdav', 'http')}/a%20b.csv", SIGNED, quiet_seconds=20)
        server.put("a b.csv", day(1))
        assert (shop.fetch(), shop.fetch(), downloads.count) == (["a b.csv"], [], 1)
        server.put("a b.csv", day(2), age=5000)
        assert shop.fetch() == ["a b.csv"]
        server.put("a b.csv", day(3)[:-4], age=0)
        monkeypatch.setattr(time, "sleep", lambda seconds: seconds and server.put("a b.csv", day(3), age=0))
        assert (shop.fetch(), shop.fetched.unfinished, shop.files()) == ([], ["a b.csv"], {"a b.csv": day(2)})
        monkeypatch.undo()
    assert shop.site.holding(PASSWORD) == []
