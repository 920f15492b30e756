"""Pages that could lead their reader to a wrong decision, as the app and the file show them."""

import re
from datetime import date, timedelta

import pytest

from pipeline_assets import Books
from pipeline_assets.errors import UsageError
from pipeline_assets.report.components import Links, environment
from pipeline_assets.report.view import Need
from pipeline_assets_tests.report.pages import text, top, visible
from pipeline_assets_tests.site import BATCHES, MILL, REGISTER, SCADA, STOPS, deliveries, delivery, hourly

NOT_FOR_OWNERS = re.compile(r"pipeline |\bkeys?\b|grain|staging|partition|\b(stg|err|raw|fct)_|style=|<script")


class AppLinks(Links):
    for_analyst = False


def in_the_app(books):
    source = '{% import "components.html" as parts with context %}{{ parts.needs(page.notices) }}'
    template = environment().from_string(source + "{{ parts.figures_and_detail(page) }}")
    return template.render(page=books.page(), links=AppLinks(), business=books.business)


def table(books, title, position=0):
    """By the name of each row, its line and its cells."""
    [section] = (section for section in books.page().view.sections if section.title == title)
    listing = section.listings[position]
    headings = [heading.text for heading in listing.headings]
    return {line.cells[0]: dict(zip(headings, line.cells, strict=True)) | {"line": line} for line in listing.lines}


def figures(view):
    return {figure.label: figure.text for figure in view.figures}


def started(site, content):
    Books.new(site.root, "shop", [site.write("sales.csv", content)])
    site.build("shop", reports=True)
    return site.books


@pytest.mark.parametrize("business", ["mill", "wind", "textile", "honey"])
def test_the_app_s_page_is_in_an_owner_s_words_and_each_figure_opens(samples, business):
    books = Books(samples.root, business)
    assert NOT_FOR_OWNERS.findall(in_the_app(books)) == []
    [first, *_] = books.page().view.figures
    assert first.metric in books.metric_catalog().metrics and first.period
    assert books.opened(first.link).sections[0].listings[0].lines[0].place.file.startswith(f"{business}/")


@pytest.mark.parametrize(("again", "need"), [(MILL + deliveries(range(1, 4)), Need.ANSWER), ("a,b\n1,2\n", Need.FILE)])
def test_a_held_or_refused_version_leaves_the_earlier_one_counting(site, again, need):
    site.load("mill/mill1", ("monday.csv", MILL + deliveries(range(1, 11))))
    site.drop("mill/mill1/monday.csv", again)
    site.attempt(reports=True)
    notice = site.books.page().notices[0]
    assert (notice.need, notice.file, notice.version) == (need, "mill/mill1/monday.csv", 2)
    assert "its earlier version still counts" in notice.advice and "10,000 kg" in top(site)
    assert "in no total" not in top(site) and "forget" not in text(site)
    asked = [(o.answer, q.command(o.answer)) for q in site.books.questions() for o in q.options]
    assert [(choice.answer, choice.command) for choice in notice.choices] == asked
    assert all(command in top(site) for _, command in asked) and NOT_FOR_OWNERS.findall(in_the_app(site.books)) == []


ORDERS = "Name,Created at,Channel,Total,Lineitem quantity,Lineitem name,Lineitem price\n"
LAST_ORDERS = "#2,2025-03-14,Web,537.00,1,Mug,9.00\n#2,2025-03-14,,,2,Lamp,264.00\n#3,2025-03-15,Till,9.00,1,Mug,9.00\n"


@pytest.mark.parametrize("in_the_sample", [True, pytest.param(False, marks=pytest.mark.long)])
def test_an_order_s_total_is_split_only_by_what_belongs_to_an_order(site, in_the_sample):
    books = started(site, ORDERS + "#1,2025-03-13,Web,9.00,1,Mug,9.00\n" + LAST_ORDERS * in_the_sample)
    if not in_the_sample:
        site.drop("shop/sales/later.csv", ORDERS + LAST_ORDERS)
        site.build(reports=True)
    products, channels = table(books, "By lineitem name"), table(books, "By channel")
    assert {name: (row["Line amount"], row.get("Total")) for name, row in products.items()} == {
        "Lamp": ("528", None),
        "Mug": ("27", None),
    }
    assert {name: (row["Total"], row.get("Line amount")) for name, row in channels.items()} == {
        "Web": ("546", None),
        "Till": ("9", None),
    }
    assert "Total" not in figures(books.opened(products["Mug"]["line"].link)) and "unknown" not in text(site)
    if in_the_sample:
        with pytest.raises(UsageError, match="no dimension lineitem_name"):
            books.metrics("total", by="lineitem_name")


def test_a_statement_gives_in_out_and_the_balance_whatever_its_order_and_gaps(site):
    header = "Date,Description,Paid out,Paid in,Balance\n"
    newest_first = (
        "2025-03-14,Fuel,41.25,,1258.75\n2025-03-14,Rent,800.00,,1300.00\n2025-03-13,Wages,,2000.00,2100.00\n"
    )
    books = started(site, header + newest_first)
    assert figures(books.page().view) == {"Money in": "2,000.00", "Money out": "841.25", "Balance": "1,258.75"}
    assert "The balance over time" in text(site) and "All of the money is proved" in top(site)

    site.drop("shop/sales/may.csv", header + "2025-05-13,Fee,5.00,,95.00\n2025-05-14,Gift,,7.00,\n")
    site.build(reports=True)
    assert [row["Balance at its end"] for row in table(books, "By month").values()] == ["102.00", "1,258.75"]
    assert "Worked out from the last one" in top(site) and "A statement seems to be missing" in top(site)
    assert "over 99% of the money is proved" in top(site).lower()

    site.drop("shop/sales/may.csv", header + "2025-05-13,Fee,5.00,,95.00\n2025-05-14,Gift,,7.00,102.00\n")
    site.build(reports=True)
    assert "All of the money is proved" in top(site)


@pytest.mark.long
def test_accounts_in_feeds_of_their_own_each_lead_under_their_names(site):
    for name, start in (("current", 1), ("savings", 5)):
        lines = f"2025-03-13,Pay,,20.00,{start}20.00\n2025-03-14,Rent,8.00,,{start}12.00\n"
        Books.new(site.root, "shop", [site.write(f"{name}.csv", "Date,Text,Paid out,Paid in,Balance\n" + lines)])
    site.build("shop", reports=True)
    view = site.books.page().view
    assert view.answer.endswith("a balance of 112.00 in Current.")
    assert figures(view).items() >= {"Balance, Current": "112.00", "Balance, Savings": "512.00"}.items()
    assert len({section.title for section in view.sections}) == len(view.sections)


def test_each_currency_leads_and_none_is_passed_off_as_the_whole(site):
    books = started(site, "Date,Currency,Amount\n2025-03-13,eur,50\n2025-03-14,usd,80\n2025-03-15,usd,20\n")
    assert books.page().view.answer.endswith("amount 100 USD and amount 50 EUR, from 3 records.")


@pytest.mark.long
def test_what_moved_stays_on_the_page_with_its_cause(site):
    for name, day, kg in [("day1", 1, 7310), ("day1-corrected", 1, 731), ("day2", 2, 1000)]:
        site.drop(f"mill/mill1/{name}.csv", MILL + delivery(1, day, kg) + delivery(2, day))
        site.build("mill", reports=name == "day2")
    [row] = table(site.books, "What moved").values()
    assert (row["Before"], row["After"], row["Why"]) == ("8,310 kg", "1,731 kg", "mill1/day1-corrected.csv line 2")
    assert "for 1 March 2025 went from 8,310 kg to 1,731 kg" in top(site)


def test_the_dye_plant_names_the_line_that_is_bad_now_and_what_came_with_it(site):
    lines = []
    for offset in range(90):
        day = date(2025, 1, 1) + timedelta(offset)
        for line, is_bad in [(2, offset < 70), (3, offset >= 80)]:
            humidity = 80 if line == 3 and is_bad else 60
            lines += [
                f"L{line}-{day:%Y%m%d}-{n:03},{line},polyester,P-1,80,{humidity + n % 3},4,"
                f"{3 if n < (5 if is_bad else offset % 2) else 1},,OP-1,{day}T08:00\n"
                for n in range(20)
            ]
    site.drop("textile/batches/a.csv", BATCHES + "".join(lines))
    site.build("textile", reports=True)
    assert "Line 3 is the worst now, and fails 25.0% of its batches, up from 2.5% since 22 March 2025" in top(site)
    assert "With it came humidity 81% (61% before)" in top(site) and "Line 2" not in top(site)
    mended = table(site.books, "The lines now")["Line 2"]
    assert (mended["Re-dye rate, %"], mended["Since"], mended["Before that, %"]) == ("2.5", "12 Mar 2025", "25.0")
    assert "22 to 31 March 2025, as counted" in text(site)


@pytest.mark.long
def test_a_turbine_that_stands_still_is_unavailable_and_a_silent_one_says_so(site):
    site.drop("wind/turbines/t.csv", REGISTER + "T3,SN-3,DK-01,2000,,2020-01-01,,\nT4,SN-4,DK-01,2000,,2020-01-01,,\n")
    site.drop("wind/maintenance/a.csv", STOPS + "T1,2024-01-01 01:00,2024-01-01 02:00,scheduled,,\n")
    days = [f"2024-01-0{day}" for day in range(1, 5)]
    readings = [hourly("T1", day) + hourly("T3", day, 1000 * (day < days[3])) for day in days]
    site.drop("wind/scada/a.csv", SCADA + "".join(readings) + hourly("T4", days[0]) + hourly("T4", days[1]))
    site.build("wind", reports=True)
    last_day = site.books.metrics("availability", by="turbine_id", first=days[3])
    assert last_day.rows() == [("T1", 1), ("T3", 0), ("T4", None)]
    turbines = table(site.books, "Lost energy")
    assert (turbines["T3"]["Availability, %"], turbines["T3"]["line"].notes) == ("75.0", {})
    assert re.search(r"T4 .* 100\.0 from 50% of the time 100\.0 from 50% of the time", text(site))
    assert "with no stop in the log: T3 since 4 January 2024" in top(site) and "T4 since 3 January 2024" in top(site)


@pytest.mark.parametrize("year", ["2026", pytest.param("2024", marks=pytest.mark.long)])
def test_a_mistyped_year_and_an_empty_file_are_named_and_the_real_day_leads(site, year):
    site.write("pipeline.toml", '[mill]\nfirst_day = "2024-01-01"\n')
    site.drop("mill/mill1/monday.csv", MILL + deliveries((1, 2), 3) + delivery(3, 3).replace("2025", year))
    site.drop("mill/mill1/tuesday.csv", MILL)
    site.build("mill", reports=True)
    assert f"dated 3 March {year}" in top(site) and "(mill1/monday.csv line 4)" in top(site)
    assert "mill1/tuesday.csv has no rows" in top(site) and "On 3 March 2025 Mill 1 took in 2,000 kg" in top(site)
    assert "mill1 is late" not in top(site) and "mill1 has no records" not in top(site)


def test_a_statement_is_whole_for_the_period_that_is_chosen(samples):
    books = Books(samples.root, "mill")
    link = table(books, "Farmers")["Daw Mya"]["line"].link
    statement = books.opened(link, "2025-01-08", "2025-01-12")
    [(count, kg)] = books.query("""select count(*), sum(paddy_weight_kg) from int_daily_operations
        where farmer_name = 'Daw Mya' and mill_date between '2025-01-08' and '2025-01-12'""").rows()
    [listing] = statement.sections[0].listings
    assert (statement.when, len(listing.lines)) == ("8 to 12 January 2025", count)
    assert figures(statement)["Paddy, kg"] == f"{kg:,.1f}" and f"{kg:,.1f}" in listing.total.cells
    assert list(map(str, statement.periods)) == ["January 2025", "2025"]
    with pytest.raises(UsageError, match="no longer on the page"):
        books.opened("gone")


def test_a_buyer_s_lot_has_no_pay_and_grades_have_a_table(samples):
    books = Books(samples.root, "honey")
    link = next(iter(table(books, "Lots for a buyer").values()))["line"].link
    source = '{% import "components.html" as parts with context %}{{ parts.opened(view, "") }}'
    lot = visible(environment().from_string(source).render(view=books.opened(link), links=AppLinks()))
    assert "Buzi, grade A" in lot and "Honey, kg" in lot and "Paid" not in lot and "MZN" not in lot
    grades = table(books, "Production and payments", 2)
    paid = dict(books.metrics("paid_mzn", by="quality_grade").rows())
    assert grades["Grade B+"]["Paid, MZN"] == f"{paid['B+']:,.0f}" and len(grades) == len(paid)


@pytest.mark.long
def test_currencies_stay_apart_in_a_question_and_a_statement_shows_what_its_total_lacks(site):
    header = "date,customer,currency,amount\n"
    lines = ["13,Acme,EUR,100", "14,Acme,EUR,", "15,Acme,JPY,2000", "16,Bo,EUR,40", "17,Bo,JPY,500"]
    started(site, header + "".join(f"2025-03-{line}\n" for line in lines))
    link = table(site.books, "By customer")["Acme"]["line"].link
    assert figures(site.books.opened(link))["Amount, EUR"] == "100 + unknown"
    [file] = site.column("select source_file from raw_files")
    site.drop(file, header + "2025-03-13,Cy,EUR,7\n2025-03-17,Cy,JPY,300\n")
    site.build()
    assert "amount 7.00 EUR and 300.00 JPY" in site.messages("no_open_questions")[0]
