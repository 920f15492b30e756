"""What came in on the latest day, how that compares, and each farmer's statement."""

from statistics import median_low

from pipeline_assets.api import Page, Row, counted

from .business import NO_LIKELY_DOUBLES

PADDY, PAID, ADVANCES = "Paddy, kg", "Paid for paddy, MMK", "Advances, MMK"
RECORDS = Page.Records(
    "int_daily_operations",
    {
        "Date": "mill_date",
        "Farmer": "farmer_name",
        "Mill": "mill_id",
        "Grade": "grade",
        PADDY: "paddy_weight_kg",
        PAID: "if(is_advance_payment, null, price_mmk)",
        ADVANCES: "if(is_advance_payment, price_mmk, null)",
    },
    day="mill_date",
    totals=[PADDY, PAID, ADVANCES],
    optional=[PADDY, PAID, ADVANCES],
    note="The files record no repayments, so the advances are what was paid out, and not what is still owed.",
)
GRADES = {"A": "grade_a_kg", "B": "grade_b_kg", "C": "grade_c_kg", "No grade": "ungraded_kg"}
USUAL_DAYS, TREND_DAYS, COMPARED_MONTHS = 14, 90, 12


def write(page: Page) -> None:
    if not (span := page.span("int_daily_operations", "mill_date")):
        return
    if doubles := page.warehouse.column(NO_LIKELY_DOUBLES.sql):
        more = f" The same goes for {counted(len(doubles) - 1, 'more pair')} of files." * (len(doubles) > 1)
        page.notice(doubles[0], f"Take it out of one file.{more}")
    days = page.warehouse.rows("from fct_daily_operations order by mill_date, mill_id")
    _latest_day(page, days, Page.Period.ending(span.last))
    _farmers(page, span)
    _trends(page, days, Page.Period.ending(span.last, TREND_DAYS).within(span))
    _months(page, days, span)
    _year_over_year(page, [day for day in days if day["mill_date"] in span])


def _latest_day(page: Page, days: list[Row], today: Page.Period) -> None:
    latest = _during(days, today)
    mills, sums = {day["mill_id"] for day in latest}, _sums(latest)
    who = "the mills" if len(mills) > 1 else f"Mill {min(mills)}"
    answer = (
        f"On {today} {who} took in {page.amount(sums[PADDY], 'kg')} of paddy, "
        f"and paid out {sums[PAID] + sums[ADVANCES]:,} kyat."
    )
    if len(mills) == 1:
        answer += f" Mill {3 - min(mills)} has no records for that day."
    # A usual day is one of the same mills, so that a late file doesn't look like a bad day.
    before = Page.Period.ending(today.before().last, USUAL_DAYS)
    earlier = [day for day in _during(days, before) if day["mill_id"] in mills]
    dates = [_during(earlier, Page.Period.ending(on)) for on in {day["mill_date"] for day in earlier}]
    usual = [_sums(own) for own in dates if len(own) == len(mills)]
    rejected = page.rejected(today)
    note = f"It leaves out {counted(rejected, 'row')} that could not be read." if rejected else ""

    def figure(headings: list[str], unit: str, title: str, equal: Row, metric: str = "", note: str = "") -> Page.Figure:
        now, *others = (sum(day[heading] for heading in headings) for day in (sums, *usual))
        opens = RECORDS.where(title, today, equal)
        return Page.Figure(now, unit, before=median_low(others or [None]), metric=metric, opens=opens, note=note)

    figures = {
        "Paddy": figure([PADDY], "kg", "Deliveries and advances", {}, "paddy_weight_kg", note),
        "Paid, with advances": figure([PAID, ADVANCES], "MMK", "Deliveries and advances", {}, "paid_mmk", note),
        "Deliveries": figure(["Deliveries"], "", "Deliveries", {"is_advance_payment": False}),
        "Advances": figure([ADVANCES], "MMK", "Advances", {"is_advance_payment": True}),
    }
    page.lead(answer, figures, today, "a usual day of the two weeks before")

    page.section("The latest day", f"{today}.")
    grades = [(grade, _mill(day), day[column]) for grade, column in GRADES.items() for day in latest if day[column]]
    page.bars("Paddy by grade", grades, "kg")
    rows = [
        {
            "Mill": _mill(day),
            **_sums([day]),
            "Farmers": day["farmer_count"],
            "Moisture, %": day["avg_moisture_pct"],
            "opens": RECORDS.where(_mill(day), today, {"mill_id": day["mill_id"]}),
        }
        for day in latest
    ]
    page.table(rows, totals=list(sums))


def _farmers(page: Page, span: Page.Period) -> None:
    farmers = page.warehouse.rows("from dim_farmers order by farmer_key")
    everything = Page.Period(min(f["first_seen_on"] for f in farmers), max(f["last_seen_on"] for f in farmers))
    page.section(
        "Farmers", f"Both mills together, {everything}. Open a farmer for a statement of any period. {RECORDS.note}"
    )
    rows = [
        {
            "Farmer": farmer["farmer_name"],
            **_sums([farmer]),
            "Last seen": farmer["last_seen_on"],
            "opens": RECORDS.statement(
                f"Statement for {farmer['farmer_name']}", span, {"farmer_key": farmer["farmer_key"]}, without=["Farmer"]
            ),
        }
        for farmer in farmers
    ]
    page.table(rows, totals=list(_sums([])), query="from dim_farmers")


def _trends(page: Page, days: list[Row], period: Page.Period) -> None:
    page.section("Day by day", f"{period}.")
    recent = sorted(_during(days, period), key=lambda day: day["mill_id"])
    page.lines("Paddy", [(_mill(d), d["mill_date"], d["paddy_weight_kg"]) for d in recent], "kg")
    paid = [(_mill(d), d["mill_date"], d["delivery_paid_mmk"] + d["advance_paid_mmk"]) for d in recent]
    page.lines("Paid, with advances", paid, "MMK")
    page.lines("Moisture", [(_mill(d), d["mill_date"], d["avg_moisture_pct"]) for d in recent], "%")
    rows = [
        {
            "Day": f"{(on := Page.Period.ending(day['mill_date']))}, {_mill(day)}",
            **_sums([day]),
            "opens": RECORDS.where(_mill(day), on, {"mill_id": day["mill_id"]}),
        }
        for day in sorted(recent, key=lambda day: day["mill_date"], reverse=True)
    ]
    page.table(rows, "Each mill's days", totals=list(_sums([])))


def _months(page: Page, days: list[Row], span: Page.Period) -> None:
    page.section("Month by month", "Both mills together.")
    rows = []
    for month in _months_of(days):
        own = _during(days, month)
        period = month.within(span) if own[-1]["mill_date"] in span else month
        rows.append({"Month": str(period), **_sums(own), "opens": RECORDS.where("Deliveries and advances", period)})
    if len(rows) > 1:
        bars = [("Paddy", row["Month"], row[PADDY]) for row in reversed(rows[:COMPARED_MONTHS])]
        page.bars("Paddy by month" + f", the latest {COMPARED_MONTHS}" * (len(rows) > COMPARED_MONTHS), bars, "kg")
    page.table(rows, totals=list(_sums([])))


def _year_over_year(page: Page, days: list[Row]) -> None:
    """Each mill on its own, over the days that its records cover in both years."""
    rows = []
    for month in _months_of(days)[:COMPARED_MONTHS]:
        for mill in sorted({day["mill_id"] for day in _during(days, month)}):
            own = [day for day in days if day["mill_id"] == mill]
            covered = Page.Period(own[0]["mill_date"], own[-1]["mill_date"])
            period = month.within(covered).within(covered.months_earlier(-12))
            now, before = (_during(own, p) for p in (period, period.months_earlier(12)))
            if now and (kg_before := _sums(before)[PADDY]):
                rows.append(
                    {
                        "Days": f"{period}, Mill {mill}",
                        "Change, %": 100 * float(_sums(now)[PADDY] / kg_before - 1),
                        PADDY: _sums(now)[PADDY],
                        "A year before, kg": kg_before,
                        "Days with records": f"{len(now)} against {len(before)}",
                        "opens": RECORDS.where(f"Mill {mill}", period, {"mill_id": mill}),
                    }
                )
    if rows:
        page.section("Year over year", "Each mill against its own same days of the year before.")
        page.table(rows)


def _sums(rows: list[Row]) -> Row:
    columns = {
        PADDY: "paddy_weight_kg",
        "Deliveries": "delivery_count",
        PAID: "delivery_paid_mmk",
        ADVANCES: "advance_paid_mmk",
    }
    return {heading: sum(row[column] for row in rows) for heading, column in columns.items()}


def _during(days: list[Row], period: Page.Period) -> list[Row]:
    return [day for day in days if day["mill_date"] in period]


def _months_of(days: list[Row]) -> list[Page.Period]:
    return sorted({Page.Period.month_of(day["mill_date"]) for day in days}, reverse=True)


def _mill(day: Row) -> str:
    return f"Mill {day['mill_id']}"
