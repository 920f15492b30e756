"""What was harvested and paid, each beekeeper's history, and what a buyer's lot is made of."""

from dataclasses import replace

from pipeline_assets.api import Page, Row, counted

HONEY, PAID = "Honey, kg", "Paid, MZN"
# Pounds give endless decimals. Each delivery is taken to the gram before any sum, so that lines add up to their total.
WEIGHT = "round(weight_kg, 3)"
QUARTER = "date_trunc('quarter', collection_date)::date"
DELIVERIES = Page.Records(
    "fct_harvests",
    {
        "Date": "collection_date",
        "Beekeeper": "beekeeper",
        "Point": "collection_point",
        "Grade": "quality_grade",
        HONEY: WEIGHT,
        PAID: "price_paid_mzn",
    },
    day="collection_date",
    totals=[HONEY, PAID],
)
DUPLICATES = replace(
    DELIVERIES, source="(from int_harvests where is_duplicate)", note="Each equals a delivery that is counted."
)
GRADES = ["A", "B+", "B", "C", None]
MOST_BARS = 12


def write(page: Page) -> None:
    if not (span := page.span("fct_harvests", "collection_date")):
        return
    _duplicates(page)
    quarter = Page.Period.quarter_of(span.last)
    _lead(page, quarter.within(Page.Period(quarter.first, span.last)), span)
    everything = Page.Period(span.first, page.warehouse.value("select max(collection_date) from fct_harvests"))
    _production(page, everything)
    _beekeepers(page, everything, span)
    _lots(page)


def _duplicates(page: Page) -> None:
    files = page.warehouse.column(f"select distinct parse_filename(source_file) from {DUPLICATES.source} order by 1")
    if files:
        [sums] = _sums(page, source=DUPLICATES.source)
        where = page.listed(files, 2)
        page.notice(
            f"{counted(sums['Deliveries'], 'row repeats', 'rows repeat')} another in every value, in {where}, and each "
            f"pair counts once. At stake: {page.amount(sums[HONEY], 'kg')} and {page.amount(sums[PAID], 'MZN')}.",
            "If they are separate deliveries, give each its receipt number.",
            DUPLICATES.where("Repeated rows, which are in no total"),
        )


def _lead(page: Page, period: Page.Period, span: Page.Period) -> None:
    [now], quarter = _sums(page, period=period), Page.Period.quarter_of(period.last)
    when = f"In {quarter}" + ("" if period == quarter else f", up to {period.last.day} {period.last:%B},")
    answer = (
        f"{when} the cooperative collected {page.amount(now[HONEY], 'kg', places=1)} of honey "
        f"and paid {page.amount(now[PAID], 'MZN')}."
    )
    # Honey has seasons, so the year before is the better match. Only points with deliveries in both periods count.
    earlier = period.months_earlier(12 if period.months_earlier(12).last >= span.first else 3)
    points, before = (
        {row["collection_point"]: row[HONEY] or 0 for row in _sums(page, "collection_point", period=days)}
        for days in (period, earlier)
    )
    both = points.keys() & before.keys()
    if change := page.change(sum(points[point] for point in both), sum(before[point] for point in both)):
        same = "" if points.keys() == before.keys() else f", at the {counted(len(both), 'point')} with honey in both"
        answer += f" The weight is {change} in the same days of {Page.Period.quarter_of(earlier.last)}{same}."
    if silent := sorted(before.keys() - points.keys()):
        names = page.listed(silent, 5)
        page.notice(
            f"Nothing has come from {names} for {quarter}, though it did for {Page.Period.quarter_of(earlier.last)}.",
            "If there was a harvest, add the sheet.",
        )
    # Totals of other points would be no comparison.
    [then] = _sums(page, period=earlier) if points.keys() == before.keys() else [{}]

    def figure(heading: str, unit: str = "", metric: str = "", lacking: str = "") -> Page.Figure:
        count = now.get(lacking)
        note = f"{counted(count, 'delivery is', 'deliveries are')} {lacking.lower()}." if count else ""
        opens = DELIVERIES.where("Deliveries", period)
        return Page.Figure(now[heading], unit, before=then.get(heading), metric=metric, opens=opens, note=note)

    figures = {
        "Honey": figure(HONEY, "kg", "weight_kg", "Not weighed"),
        "Paid": figure(PAID, "MZN", "paid_mzn", "With no price"),
        "Deliveries": figure("Deliveries"),
        "Beekeepers": figure("Beekeepers"),
    }
    page.lead(answer, figures, period, earlier)


def _production(page: Page, everything: Page.Period) -> None:
    page.section("Production and payments", f"{everything}.")
    quarters = _sums(page, f"{QUARTER} as quarter")
    points = sorted(_sums(page, "collection_point"), key=lambda point: -(point[HONEY] or 0))
    by_quarter = {row["quarter"]: str(Page.Period.quarter_of(row["quarter"])) for row in quarters[-MOST_BARS:]}
    by_point = {row["collection_point"]: row["collection_point"] for row in points[:MOST_BARS]}
    for title, group, labels, count in (
        ("by quarter", QUARTER, by_quarter, len(quarters)),
        ("by point", "collection_point", by_point, len(points)),
    ):
        rows = _sums(page, f"{group} as bar, quality_grade")
        weights = {(row["bar"], row["quality_grade"]): row[HONEY] for row in rows}
        grades = [grade for grade in GRADES if any(row["quality_grade"] == grade for row in rows)]
        bars = [(_grade(g), label, weights.get((bar, g))) for bar, label in labels.items() for g in grades]
        page.bars(f"Honey {title}" + (f", {MOST_BARS} of {count}" if count > MOST_BARS else ""), bars, "kg")
    for row in quarters:
        quarter = Page.Period.quarter_of(row["quarter"])
        row |= {"name": str(quarter), "opens": DELIVERIES.where("Deliveries", quarter)}
    _table(page, "Quarter", quarters[::-1])
    for row in points:
        point = row["collection_point"]
        row |= {"name": point, "opens": DELIVERIES.where(point, equal={"collection_point": point})}
    _table(page, "Point", points)
    by_grade = sorted(_sums(page, "quality_grade"), key=lambda row: GRADES.index(row["quality_grade"]))
    for row in by_grade:
        name, equal = _grade(row["quality_grade"]), {"quality_grade": row["quality_grade"]}
        row |= {"name": name[0].upper() + name[1:], "opens": DELIVERIES.where(f"Honey of {name}", equal=equal)}
    _table(page, "Grade", by_grade)


def _beekeepers(page: Page, everything: Page.Period, span: Page.Period) -> None:
    page.section("Beekeepers", f"{everything}. Open a beekeeper for a statement of any period.")
    rows = _sums(page, "strip_accents(beekeeper_key) as sorted_by, beekeeper_key, beekeeper as name")
    for row in rows:
        equal = {"beekeeper_key": row["beekeeper_key"]}
        row["opens"] = DELIVERIES.statement(f"Statement for {row['name']}", span, equal, without=["Beekeeper"])
    _table(page, "Beekeeper", rows, "from dim_beekeepers")


def _lots(page: Page) -> None:
    note = "A lot is one point's honey of one grade in a quarter. Open one to print its origin and weight, without pay."
    page.section("Lots for a buyer", note)
    rows = _sums(page, f"{QUARTER} as quarter, collection_point, quality_grade")
    rows.sort(
        key=lambda row: (-row["quarter"].toordinal(), row["collection_point"], GRADES.index(row["quality_grade"]))
    )
    for row in rows:
        quarter = Page.Period.quarter_of(row["quarter"])
        row["name"] = f"{quarter}, {row['collection_point']}, {_grade(row['quality_grade'])}"
        equal = {column: row[column] for column in ("collection_point", "quality_grade")}
        row["opens"] = DELIVERIES.where(f"Lot {row['name']}", quarter, equal, without=[PAID])
    _table(page, "Lot", rows, "from fct_harvests", with_pay=False)


def _sums(page: Page, by: str = "", period: Page.Period | None = None, source: str = "fct_harvests") -> list[Row]:
    """A sum of nothing but unknown values is unknown, where the metrics would give 0."""
    return page.warehouse.rows(f"""
        select {by and f"{by},"} sum({WEIGHT}) as "{HONEY}", sum(price_paid_mzn) as "{PAID}", count(*) as "Deliveries",
            count(*) - count(weight_kg) as "Not weighed", count(*) - count(price_paid_mzn) as "With no price",
            count(distinct beekeeper_key) as "Beekeepers"
        from {source} where {period.sql("collection_date") if period else "true"}
        group by all order by all""")


def _table(page: Page, name: str, rows: list[Row], query: str = "", with_pay: bool = True) -> None:
    gaps = [gap for gap in ["Not weighed", *["With no price"] * with_pay] if any(row[gap] for row in rows)]
    totals = [HONEY, *[PAID] * with_pay, "Deliveries", *gaps]
    cells = [
        {name: row["name"], **{heading: row[heading] for heading in totals}, "opens": row["opens"]}
        | {heading: row[heading] or "" for heading in gaps}
        for row in rows
    ]
    page.table(cells, totals=totals, query=query)


def _grade(grade: str | None) -> str:
    return f"grade {grade}" if grade else "no grade"
