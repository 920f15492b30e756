import csv
import io
import shlex
import shutil
from decimal import Decimal

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.data import Writer, days
from pipeline_assets_tests.site import HONEY, MILL, REPOSITORY, delivery

pytestmark = pytest.mark.ui

SCREENSHOTS = REPOSITORY / "screenshots"
BUSINESSES = ("mill", "wind", "textile", "honey")
OFF_SCREEN = """() => [...document.querySelectorAll('td, dd, svg, code')]
    .filter(node => node.getBoundingClientRect().right > innerWidth).map(node => node.textContent)"""


@pytest.fixture(scope="module")
def browser():
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture
def visit(browser):
    """Opens a report, which must raise no error and ask for nothing."""
    problems, pages = [], []

    def opened(site, business, width=390, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 850}, **options))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request.url))
        page.goto(site.home.report(business).as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert problems == []


def open_row(page, section, words=""):
    if words:
        page.locator(f"#{section} input").first.fill(words)
    row = page.locator(f"#{section} tbody tr").first
    figure = row.locator(".main").text_content()
    row.locator(".open").click()
    expect(page.locator("article .title")).to_be_visible()
    return figure


def numbers(cells):
    return [Decimal(text.replace(",", "")) for text in cells.all_text_contents() if text]


@pytest.mark.parametrize("width", [390, 1100])
@pytest.mark.parametrize("business", BUSINESSES)
def test_everything_fits_the_screen_and_every_section_opens(samples, visit, business, width):
    page = visit(samples, business, width)
    page.screenshot(path=SCREENSHOTS / f"{business}-{width}.png", full_page=True)
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    assert page.evaluate(OFF_SCREEN) == []
    for opener in page.locator("main dl div:first-child .open, main tbody tr:first-child .open").all():
        opener.click()
        expect(page.locator("article td.source").first).to_contain_text(", line ")
        assert page.evaluate(OFF_SCREEN) == []
        page.go_back()
        expect(opener).to_be_visible()


@pytest.mark.parametrize("business", BUSINESSES)
def test_the_lead_and_charts_need_no_script(samples, visit, business):
    page = visit(samples, business, java_script_enabled=False)
    assert page.locator(".answer").is_visible() and page.locator("svg").first.is_visible()


def test_a_statement_adds_up_and_its_lines_are_in_the_files(samples, visit):
    page = visit(samples, "mill")
    kilograms = open_row(page, "farmers", "daw mya")
    expect(page.locator("article .title")).to_have_text("Statement for Daw Mya")
    assert sum(numbers(page.locator("article tbody .main"))) == Decimal(kilograms.replace(",", ""))
    places = [text.split(", line ") for text in page.locator("article tbody .source").all_text_contents()]
    lines = [
        (samples.home.materials / "mill" / file).read_text(encoding="utf-8").splitlines()[int(line) - 1]
        for file, line in places
        if file.endswith(".csv")
    ]
    assert lines and all(",Daw Mya," in line for line in lines)


def test_a_lot_adds_up_and_prints_alone(samples, visit):
    page = visit(samples, "honey", 1100)
    page.locator("#lots-for-a-buyer th.main button").click()
    weights = numbers(page.locator("#lots-for-a-buyer tbody .main"))
    assert weights == sorted(weights, reverse=True)
    open_row(page, "lots-for-a-buyer", "q4 chibabava b+")
    assert [sum(numbers(page.locator("article tbody .main")))] == numbers(page.locator("article tfoot .main"))
    page.emulate_media(media="print")
    page.screenshot(path=SCREENSHOTS / "lot-in-print.png", full_page=True)
    printed = page.inner_text("body")
    assert "Chibabava" in printed and not any(word in printed for word in ("Buzi", "Dondo", "Print", "At stake"))


def test_text_stays_text_in_the_records(site, visit):
    name = "</script><img src=x onerror=alert(1)><!--data-->"
    site.drop("honey/harvest-data/<i>.csv", f"{HONEY}{name},2024-03-05,,A,9\n")
    site.build("honey", reports=True)
    page = visit(site, "honey")
    assert open_row(page, "lots-for-a-buyer") == "unknown"
    expect(page.locator("article tbody")).to_contain_text(name)
    assert page.locator("img, i").count() == 0


def test_records_that_do_not_fit_are_named_with_a_command_that_gives_them(site, visit):
    site.write("pipeline.toml", '[mill]\nfirst_day = "2024-01-01"\n')
    lines = (
        f"{n + 1},Farmer {(n * 7 + at * 13) % 600},{200 + hash((n, at)) % 2_000_000 / 1000},15,A,"
        f"{hash((at, n, 1)) % 2_000_000},{day},\n"
        for at, day in enumerate(days(730))
        for n in range(400)
    )
    site.drop("mill/mill1/all.csv", MILL + "".join(lines) + delivery(999))
    site.build("mill", reports=True)
    assert site.home.report("mill").stat().st_size < 3_000_000
    page = visit(site, "mill")
    kilograms = open_row(page, "farmers", "farmer 17")
    command = shlex.split(page.locator("article .cut code").text_content())
    records = csv.DictReader(io.StringIO(site.ask(*command[1:4], "--format", "csv")))
    assert sum(Decimal(record["paddy_weight_kg"]) for record in records) == Decimal(kilograms.replace(",", ""))


def test_each_of_340_turbines_has_a_power_curve(site, visit):
    writer = Writer(site.root, seed=1)
    writer.fleet(340, 30)
    for day in days(30):
        writer.readings(340, day)
    site.build("wind", reports=True)
    assert site.home.report("wind").stat().st_size < 3_000_000
    page = visit(site, "wind")
    open_row(page, "lost-energy", "w339")
    assert page.locator("article polyline").count() == 2 and page.locator("article .cut").count() == 0
    expect(page.locator("article tbody .source")).to_have_count(30)
