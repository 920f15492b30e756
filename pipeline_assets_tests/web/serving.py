"""The app as it really runs, and the people who use it."""

import re
import socket
import time
from html import unescape

import httpx

from pipeline_assets import Books

HEADER = "date,item,amount\n"
COLUMNS = 'Day("date", required=True), Name("item", required=True), Exact("amount", required=True)'
SALES = (
    f'Feed("sales", "Sales.", day="date", key=["item"], columns=[{COLUMNS}], layout={{"drop": {{"item": ["void"]}}}})'
)
STAFF = 'Feed("staff", "Staff.", columns=[Name("name", required=True), Text("role", required=True)])'
TOTAL = "select count(*), sum(amount) from stg_sales"


class App:
    def __init__(self, site, *options):
        self.site, self.options = site, options
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.process = self.site.start("pipeline", "serve", "--port", str(self.port), *self.options)
        assert self.url in self.process.stdout.readline()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.log = self.process.communicate(timeout=30)[0]

    def client(self, **headers):
        return httpx.Client(base_url=self.url, headers=headers, follow_redirects=True, timeout=60, trust_env=False)

    def link(self, name, business=None, **options):
        return Books(self.site.root, business or self.site.business).invite(name, url=self.url, **options).secret

    def person(self, name, business=None, **options):
        client = self.client(Origin=self.url)
        client.post(self.link(name, business, **options)).raise_for_status()
        return client

    def script(self, name, **options):
        return self.client(Authorization=f"Bearer {self.link(name, token=True, **options)}")


def settled(client, response):
    """The page that a browser ends on, as its text."""
    while "refresh" in response.headers:
        time.sleep(0.2)
        response = client.get(response.url)
    return text_of(response)


def text_of(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def send(client, name, rows, header=HEADER, **fields):
    return settled(client, client.post("/shop/files", files={"file": (name, header + rows)}, data=fields))


def post(client, path, **fields):
    return settled(client, client.post(f"/shop/{path}", data=fields))
