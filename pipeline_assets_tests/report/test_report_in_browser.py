import csv
import io
import shlex
import shutil
from decimal import Decimal
from random import Random

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.data import Writer, days
from pipeline_assets import Books
from pipeline_assets_tests.site import HONEY, MILL, REPOSITORY

pytestmark = pytest.mark.ui

SCREENSHOTS = REPOSITORY / "screenshots"
LOW_CONTRAST = """() => {
    const light = (colour) => {
        const linear = (c) => (c <= .04045 ? c / 12.92 : ((c + .055) / 1.055) ** 2.4);
        const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => linear(c / 255));
        return .2126 * r + .7152 * g + .0722 * b + .05;
    };
    const ground = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return colour.startsWith("rgb(") ? colour : ground(node.parentElement);
    };
    const ratio = (one, other) => Math.max(one, other) / Math.min(one, other);
    return [...document.querySelectorAll("main *")].filter((node) => {
        const isMark = node.matches(".chart :is(rect, circle)");
        if (!isMark && ![...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim())) return false;
        const style = getComputedStyle(node);
        return ratio(light(node.closest("svg") ? style.fill : style.color), light(ground(node))) < (isMark ? 3 : 4.5);
    }).map((node) => node.outerHTML);
}"""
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
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for opener in page.locator("main dl div:first-child .open, main tbody tr:first-child .open").all():
        opener.click()
        expect(page.locator("article td[data-label=Source]").first).to_contain_text(", line ")
        assert page.evaluate(OFF_SCREEN) == []
        page.go_back()
        expect(opener).to_be_visible()


@pytest.mark.parametrize("business", BUSINESSES)
def test_text_and_marks_stand_out_in_light_dark_and_print(samples, visit, business):
    page = visit(samples, business)
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        page.emulate_media(media=media, color_scheme=scheme)
        page.screenshot(path=SCREENSHOTS / f"{business}-{media}-{scheme}.png")
        assert page.evaluate(LOW_CONTRAST) == []
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


@pytest.mark.parametrize("business", BUSINESSES)
def test_the_lead_and_charts_need_no_script(samples, visit, business):
    page = visit(samples, business, java_script_enabled=False)
    assert page.locator(".answer").is_visible() and page.locator("svg.chart").first.is_visible()


def test_a_statement_adds_up_and_its_lines_are_in_the_files(samples, visit):
    page = visit(samples, "mill")
    kilograms = open_row(page, "farmers", "daw mya")
    expect(page.locator("article .title")).to_have_text("Statement for Daw Mya")
    assert sum(numbers(page.locator("article tbody .main"))) == Decimal(kilograms.replace(",", ""))
    places = [text.split(", line ") for text in page.locator("article tbody [data-label=Source]").all_text_contents()]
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
    assert "Chibabava" in printed and not any(
        word in printed for word in ("Buzi", "Dondo", "Print", "At stake", "Paid", "MZN")
    )


def test_text_stays_text_in_the_records(site, visit):
    name = "</script><img src=x onerror=alert(1)><!--data-->"
    site.drop("honey/harvest-data/<i>.csv", f"{HONEY}{name},2024-03-05,,A,9\n")
    site.build("honey", reports=True)
    page = visit(site, "honey")
    assert open_row(page, "lots-for-a-buyer") == "unknown"
    expect(page.locator("article tbody")).to_contain_text(name)
    assert page.locator("img, i").count() == 0


def busy_mill(site, count, a_day):
    site.write("pipeline.toml", '[mill]\nfirst_day = "2024-01-01"\n')
    random = Random(1)
    lines = (
        f"{n + 1},Farmer {random.randrange(600)},{random.randrange(2_000, 22_000) / 10},15,{random.choice('ABC')},"
        f"{random.randrange(2_000_000)},{day},\n"
        for day in days(count)
        for n in range(a_day)
    )
    site.drop("mill/mill1/all.csv", MILL + "".join(lines))
    site.build("mill", reports=True)
    assert site.home.report("mill").stat().st_size < 3_000_000


def choose_days(page, first, last):
    page.get_by_label("From").fill(first)
    page.get_by_label("To", exact=True).fill(last)
    page.get_by_role("button", name="Show", exact=True).click()


def paddy_of_farmer_17(site, first="2024-01-01", last="2026-12-31"):
    days = f"mill_date between '{first}' and '{last}'"
    kg = site.value(f"select sum(paddy_weight_kg) from stg_mill1_daily where farmer_name = 'Farmer 17' and {days}")
    return f"{kg:,.1f}"


def test_two_years_of_600_farmers_give_a_whole_statement_for_any_period(site, visit):
    busy_mill(site, 730, 300)
    page = visit(site, "mill")
    assert open_row(page, "farmers", "farmer 17") == paddy_of_farmer_17(site)
    total = page.locator("article tfoot .main")
    expect(total).to_have_text(paddy_of_farmer_17(site))
    page.get_by_role("link", name="2024", exact=True).click()
    expect(total).to_have_text(paddy_of_farmer_17(site, last="2024-12-31"))
    choose_days(page, "2024-01-01", "2024-02-15")
    expect(page.locator("article .when")).to_have_text("1 January 2024 to 15 February 2024")
    assert numbers(total) == [sum(numbers(page.locator("article tbody .main")))] != [0]
    expect(total).to_have_text(paddy_of_farmer_17(site, last="2024-02-15"))
    page.emulate_media(media="print")
    assert not any(control in page.inner_text("article") for control in ("Show", "December 2025", "Search"))
    page.emulate_media(media="screen")
    page.get_by_role("button", name="Back").click()
    expect(page.locator("#farmers")).to_be_visible()


def test_a_page_that_lacks_old_records_makes_no_statement_of_them(site, visit):
    busy_mill(site, 1000, 450)
    page = visit(site, "mill")
    open_row(page, "farmers", "farmer 17")
    first = page.get_by_label("From").input_value()
    expect(page.locator("article tfoot .main")).to_have_text(paddy_of_farmer_17(site, first))
    choose_days(page, "2024-01-01", "2026-12-31")
    expect(page.locator("article table")).to_have_count(0)
    command = shlex.split(page.locator("article .cut code").text_content())
    records = csv.DictReader(io.StringIO(site.ask(*command[1:4], "--format", "csv")))
    assert f"{sum(Decimal(record['paddy_weight_kg']) for record in records):,.1f}" == paddy_of_farmer_17(site)


def test_each_of_340_turbines_has_a_power_curve(site, visit):
    writer = Writer(site.root, seed=1)
    writer.fleet(340, 30)
    for day in days(30):
        writer.readings(340, day)
    site.build("wind", reports=True)
    assert site.home.report("wind").stat().st_size < 3_000_000
    page = visit(site, "wind")
    open_row(page, "lost-energy", "w339")
    assert "Its neighbours" in page.locator("article svg").text_content() and page.locator("article .cut").count() == 0
    expect(page.locator("article tbody [data-label=Source]")).to_have_count(30)


def test_lines_are_added_up_before_they_are_rounded(site, visit):
    shifts = "".join(f"2025-03-{day:02},Ann,7:20\n" for day in range(1, 21))
    Books.new(site.root, "shop", [site.write("hours.csv", "Date,Employee,Duration\n" + shifts)])
    site.build("shop", reports=True)
    page = visit(site, "shop")
    page.locator("main dl div:first-child .open").click()
    expect(page.locator("article tfoot .main")).to_have_text("146.7")
    expect(page.locator("article tbody .main").first).to_have_text("7.3")
