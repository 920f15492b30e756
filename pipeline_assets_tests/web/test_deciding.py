"""What an owner's forms do, where a browser isn't needed to tell."""

import re
import time
from html import unescape

import pytest

from benchmarks.statements import pdf
from pipeline_assets_tests.decisions.test_fixes import MONTHS_ACROSS
from pipeline_assets_tests.site import CHANGES, REGISTER
from pipeline_assets_tests.web.serving import TOTAL, App, post, send, settled, text_of

pytestmark = pytest.mark.long


def test_a_row_opens_in_its_own_version_and_an_untouched_field_is_no_fix(app, site):
    owner = app.person("Owner")
    send(owner, "today.csv", '2025-03-02,"two\nlines",1\n')
    send(owner, "today.csv", "2025-03-03,tea,2\n")
    figure = re.search(r'href="(/shop/open/[^"]+)"', owner.get("/shop/").text)[1]
    links = re.findall(r'href="(/shop/line[^"]+today[^"]+)"', owner.get(figure).text)
    assert ["lines" in owner.get(unescape(link)).text for link in links] == [True, False]
    fields = dict(re.findall(r'<input[^>]* name="([^"]+)" value="([^"]*)"', owner.get(unescape(links[0])).text))
    post(owner, "fix", **{name: value.replace("\n", "") for name, value in fields.items()} | {"value-amount": "5"})
    assert [one.what for one in site.books.decisions()] == ["amount=5"] and site.rows(TOTAL) == [(3, 4328.75)]


def test_the_page_catches_up_with_a_run_that_made_none_and_a_mistake_in_the_settings_shows_no_path(app, site):
    owner = app.person("Owner")
    post(owner, "forget", file="shop/sales/first.csv", undo="yes")
    site.load("shop/sales", ("b.csv", "date,item,amount\n2025-03-01,tea,1\n"))
    assert "being worked out" in owner.get("/shop/").text
    assert "4,322.75" in settled(owner, owner.get("/shop/working?run=999"))
    site.write("pipeline.toml", "[nothing]\n")
    failed = owner.get("/shop/files")
    assert failed.status_code == 500 and "Ask whoever" in failed.text and str(site.root) not in failed.text


def test_a_masked_name_shows_on_no_page(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.business, folder = "wind", "wind/component-changes"
    site.books.run()
    with App(site) as app:
        owner, rows = app.person("Owner"), CHANGES + "T1,2024-01-05,blade,LM 40,LM 45 by Quorn,Zelda Quorn\n"
        pages = [owner.post("/wind/files", files={"file": ("zelda-quorn.csv", rows)})]
        assert "1 row read" in settled(owner, pages[0])
        [file] = site.column(f"select source_file from raw_files where starts_with(source_file, '{folder}')")
        pages = [
            owner.get(f"/wind/{path}", params={"file": file, "line": 2})
            for path in ("", "files", "file", "line", "history")
        ]
    assert [page.status_code for page in pages] == [200] * 5
    assert "quorn" not in "".join(map(text_of, pages)).lower() and site.holding("quorn") == []


def test_a_pdf_that_nothing_proves_can_be_accepted_only_below_its_rows(app, site):
    owner, rows = app.person("Owner"), [[f"1{day}/03/2025", f"Rye {day}", f"{day}.10"] for day in (3, 4, 5)]
    printed = {"file": ("a.pdf", pdf([[["Date", "Item", "Amount"], *rows]]))}
    assert "Waits for your answer" in settled(owner, owner.post("/shop/files", files=printed))
    assert "See its rows first" in (front := owner.get("/shop/").text) and "/shop/answer" not in front
    page = text_of(owner.get("/shop/file?file=shop/sales/a.pdf"))
    assert page.index("Rye 5") < page.index("Choose this") and "pipeline" not in page
    post(owner, "answer", file="shop/sales/a.pdf", answer="accept")
    assert site.value("select count(*) from stg_sales") == 4


def test_a_number_that_reads_two_ways_is_no_fix(app, site):
    page = app.person("Owner")
    send(page, "today.csv", "2025-03-03,tea,2\n")
    [file] = site.column("select source_file from raw_files where source_file like '%today.csv'")
    assert "Type 1200 or 1.2" in post(page, "fix", file=file, line=2, **{"value-amount": "1.200"})
    assert site.books.decisions() == []


def test_a_file_that_is_too_fresh_for_the_first_run_counts_by_itself(site):
    site.declare('Feed("sales", "Sales.", columns=[Text("item"), Exact("amount")])')
    site.write("pipeline.toml", "[running]\nquiet_seconds = 6\n")
    site.write("materials/shop/sales/a.csv", "item,amount\ntea,4321\n")
    site.books.invite("Earlier")
    with App(site) as app:
        owner, end = app.person("Owner"), time.monotonic() + 60
        while "4,321" not in owner.get("/shop/").text:
            assert time.monotonic() < end
            time.sleep(0.3)


def test_each_month_of_an_unpivoted_row_opens_and_can_be_fixed(site):
    site.declare(MONTHS_ACROSS % "Text")
    site.drop("shop/sales/a.csv", "item,Jan 2025,Feb 2025\nRent,800,900\n")
    site.books.run()
    with App(site) as app:
        owner = app.person("Owner")
        january = owner.get("/shop/line", params={"file": "shop/sales/a.csv", "line": 2}).text
        february = owner.get(unescape(re.search(r'href="([^"]+)">Feb 2025', january)[1])).text
        assert "under Jan 2025" in january and "under Feb 2025" in february
        fields = dict(re.findall(r'<input[^>]* name="([^"]+)" value="([^"]*)"', february))
        assert "under Feb 2025" in post(owner, "fix", **fields | {"value-amount": "950"})
    assert site.column("select amount from stg_sales order by date") == [800, 950]
