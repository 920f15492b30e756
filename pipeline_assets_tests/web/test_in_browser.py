"""A day in the app, on a phone with no scripts. `SCREENSHOTS=folder` keeps a picture of each screen."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pipeline_assets.scaffold.init import make_home
from pipeline_assets_tests.site import MILL, delivery
from pipeline_assets_tests.web.serving import HEADER, SALES, TOTAL, App

pytestmark = pytest.mark.ui
NOT_FOR_OWNERS = re.compile(r"(?i)\b(keys?|grain|staging|partitions?|pipeline|toml|Traceback)\b|`|/tmp/")
expect.set_options(timeout=40_000)


class Phone:
    def __init__(self, browser, folder):
        self.page = browser.new_page(viewport={"width": 360, "height": 740}, java_script_enabled=False)
        self.folder, self.complaints = folder, []
        self.page.on(
            "console", lambda message: "Security Policy" in message.text and self.complaints.append(message.text)
        )

    def sees(self, text, screen=""):
        page = self.page
        expect(page.get_by_text(text).first).to_be_visible()
        assert not NOT_FOR_OWNERS.search(page.locator("body").inner_text()) and not self.complaints
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate(
            "[...document.querySelectorAll('input:not([type=hidden]), select')].every(f => f.labels.length)"
        )
        if screen:
            page.screenshot(path=self.folder / f"app-{screen}.png", full_page=True)

    def taps(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def opens(self, name):
        self.taps(name, "link")

    def joins(self, link):
        self.page.goto(link)
        self.sees("You are invited", "join")
        self.page.keyboard.press("Tab")
        self.page.keyboard.press("Enter")

    def sends(self, *files):
        given = [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files]
        self.page.locator("[type=file]").set_input_files(given)
        self.taps("Send")


@pytest.fixture
def phone(tmp_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield Phone(browser, Path(os.environ.get("SCREENSHOTS", tmp_path)))
        browser.close()


def test_from_nothing_to_settled_books_and_back(site, phone):
    site.declare(SALES)
    page, rows = (
        phone.page,
        "2025-03-01,Tea,2\n2025-03-01,<b>Bun</b>,2O\n2025-03-02,Rye bread,4\n2025-03-02,Rye braed,5\n",
    )
    with App(site) as app:
        phone.joins(app.link("Ana"))
        phone.sees("no figures yet", "empty")
        for tab, text in [("Names", "no names"), ("History", "Nothing yet"), ("Files", "none yet")]:
            phone.opens(tab)
            phone.sees(text, f"empty-{tab.lower()}")
        phone.sends(
            ("<i>march.csv", HEADER + rows), ("april.csv", HEADER + "2025-04-01,Jam,30\n2025-04-02,Egg,1\nTotal,,4\n")
        )
        phone.sees("4 rows read, 1 rejected", "sent")
        phone.opens("Line 3")
        phone.sees("2025-03-01,<b>Bun</b>,2O")
        page.get_by_label("Amount (wrong)").fill("1,200")
        page.keyboard.press("Enter")
        phone.sees("no thousands mark", "line-refused")
        page.get_by_label("Amount (wrong)").fill("20,00")
        page.keyboard.press("Tab")
        page.keyboard.type("letter O\n")
        phone.sees("Fixed: amount is 20", "line")
        phone.opens("Figures")
        phone.sees("april.csv waits for your answer", "question")
        phone.taps("To count it as it is")
        phone.sees("Nothing needs you", "figures")
        assert site.rows(TOTAL) == [(6, 62)]

        page.locator(".figures a").first.click()
        phone.sees("april.csv, line 2", "records")
        page.locator("td a.open").first.click()
        phone.opens("april.csv")
        page.get_by_text("total from paper").click()
        page.get_by_label("How many rows").fill("2")
        phone.taps("Check it")
        phone.sees("was accepted", "file")
        page.get_by_text("sent by mistake").click()
        phone.taps("Take it back")
        phone.sees("Taken back")
        assert site.rows(TOTAL) == [(4, 31)]
        phone.taps("Put it back")
        phone.sees("2 rows read")

        phone.opens("Names")
        phone.sees("differ by one letter", "names")
        phone.taps("Both are Rye bread")
        phone.sees("the same item", "names-refused")
        phone.taps("They are two")
        phone.sees("No two names look alike")
        phone.opens("History")
        phone.sees("letter O", "history")
        with page.expect_download() as download:
            phone.taps("Download the workbook")
        assert download.value.path().read_bytes().startswith(b"PK")
        while left := page.get_by_role("button", name="Take back").count():
            phone.taps("Take back")
            expect(page.get_by_role("button", name="Take back")).to_have_count(left - 1)
        assert site.rows(TOTAL) == [(3, 11)]
        page.goto(f"{app.url}/shop/file?file=shop/sales/none.csv")
        phone.sees("That didn't work", "error")
    assert "Traceback" not in app.log


def test_the_mill_s_samples_as_its_owner_and_as_a_sender(site, phone):
    make_home(site.home, with_samples=True)
    site.business, page = "mill", phone.page
    site.books.run()
    with App(site) as app:
        phone.joins(app.link("Owner"))
        phone.sees("As of", "mill")
        page.screenshot(path=phone.folder / "app.png")
        page.locator("#farmers td a.open").first.click()
        phone.sees("To print this", "statement")
        page.locator("td a.open").first.click()
        phone.sees("As the file has it", "mill-line")
        for tab, text in [("Files", "Files so far"), ("Names", "may be one"), ("History", "What moved")]:
            phone.opens(tab)
            phone.sees(text, f"mill-{tab.lower()}")
        page.get_by_text("Sign out", exact=True).click()
        phone.taps("out on this device")
        phone.sees("Open the link that you were sent", "door")
        phone.joins(app.link("Mill 1", feed="mill1"))
        phone.sees("Your files")
        phone.sends(("today.csv", MILL + delivery(1) + delivery(2, kg="x")))
        phone.sees("2 rows read, 1 rejected")
        phone.opens("Send more")
        phone.sees("today.csv", "sender")
