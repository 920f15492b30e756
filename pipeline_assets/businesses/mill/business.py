"""Two rice mills in Myanmar, which buy paddy from the same farmers and keep their books differently."""

from dataclasses import replace

from pipeline_assets.api import (
    Business,
    Check,
    Choice,
    Column,
    Daily,
    Day,
    Exact,
    Feed,
    Name,
    Number,
    Parity,
    Same,
    Settings,
    Table,
    Time,
    TimeZone,
    Whole,
)


class MillSettings(Settings):
    timezone: TimeZone = "Asia/Yangon"


MILL1 = Feed(
    "mill1",
    "Mill 1's intake records.",
    table="mill1_daily",
    columns=[
        Whole("record_id", "The mill's number for the record. It may restart each day.", required=True),
        Name("farmer_name", "Who was paid.", required=True),
        Exact("paddy_weight_kg", "Paddy delivered.", unit="kg", required=True, above=0, max=100_000, places=3),
        Exact("moisture_pct", "The paddy's moisture.", unit="%", min=5, max=40, places=3),
        Choice(
            "grade",
            "The paddy's grade.",
            values=["A", "B", "C"],
            synonyms={"premium": "A", "standard": "B", "low": "C"},
        ),
        Whole("price_mmk", "Paid for the record.", unit="MMK", required=True, min=0),
        Day("mill_date", "The day that it is booked on.", required=True),
        Time("intake_time", "When it came in, in local time.", on="mill_date"),
    ],
    key=["mill_date", "record_id"],
    day="mill_date",
    restated_by=[Same(["farmer_name", "intake_time"])],  # Re-exports renumber.
    dates_get_fixed=True,
    withdraws="by day",
    partitioned=True,
    arrives="daily",
)

MILL2_HEADERS = {
    "record_id": "id",
    "farmer_name": "supplier_name",
    "paddy_weight_kg": "weight_kg",
    "moisture_pct": "moisture_percent",
    "grade": "harvest_quality",
    "price_mmk": "payment_amount",
    "mill_date": "processing_date",
    "intake_time": "timestamp",
}
MILL2 = replace(
    MILL1,
    folder="mill2",
    description="Mill 2's intake records, and its advances, which have no weight and no grade.",
    table="mill2_daily",
    columns=[
        replace(
            column,
            headers=[MILL2_HEADERS[column.name]],
            may_be_empty_with=("grade" if column.name == "paddy_weight_kg" else ""),
        )
        for column in MILL1.columns
    ],
)

TOTALS = [
    Whole("delivery_count", "Deliveries, which advances are not.", required=True, min=0),
    Number("paddy_weight_kg", "Paddy delivered.", unit="kg", required=True, min=0),
    Whole("delivery_paid_mmk", "Paid for deliveries.", unit="MMK", required=True, min=0),
    Whole("advance_paid_mmk", "Paid in advance of a harvest.", unit="MMK", required=True, min=0),
    Whole("advance_count", "Advances.", required=True, min=0),
]
ALL_IS_COUNTED = [
    Parity(["int_daily_operations"], ours="sum(delivery_count + advance_count)"),
    Parity(["int_daily_operations"], ours="sum(paddy_weight_kg)", theirs="sum(paddy_weight_kg)"),
    Parity(["int_daily_operations"], ours="sum(delivery_paid_mmk + advance_paid_mmk)", theirs="sum(price_mmk)"),
]

NO_LIKELY_DOUBLES = Check(
    "no_likely_doubles",
    "No two files have a record with the same farmer and intake time.",
    """
    select format('{} and {} both have {} with the same farmer and intake time, so a delivery may count twice.',
        first_file, last_file, counted(count(*), 'record')) as message
    from (
        select min(source_file) as first_file, max(source_file) as last_file
        from int_daily_operations
        where intake_time is not null
        group by mill_id, farmer_key, intake_time
        having first_file <> last_file
    )
    group by first_file, last_file
    order by message""",
    blocking=False,
)

business = Business(
    "Rice mills",
    settings=MillSettings,
    feeds=[MILL1, MILL2],
    tables=[
        Daily(
            "int_daily_operations",
            "Both mills' records, with advances told from deliveries.",
            key=["mill_id", "mill_date", "record_id"],
            day="mill_date",
            partitioned=True,
            columns=[
                Whole("mill_id", "Which mill.", required=True, min=1, max=2),
                Column("farmer_key", "The farmer's name without its case and spacing.", required=True),
                Column("is_advance_payment", "Whether it is money paid with no paddy delivered.", required=True),
            ],
            parity=[Parity(["stg_mill1_daily", "stg_mill2_daily"])],
            checks=[NO_LIKELY_DOUBLES],
        ),
        Daily(
            "fct_daily_operations",
            "Each mill's day.",
            key=["mill_id", "mill_date"],
            day="mill_date",
            partitioned=True,
            columns=[
                *TOTALS,
                Whole("farmer_count", "Farmers who delivered.", min=0),
                Number("avg_moisture_pct", "Moisture, weighted by weight.", unit="%", min=5, max=40),
                *(Number(f"grade_{grade}_kg", f"Paddy of grade {grade.upper()}.", unit="kg") for grade in "abc"),
                Number("ungraded_kg", "Paddy with no grade.", unit="kg"),
            ],
            parity=ALL_IS_COUNTED,
        ),
        Table(
            "dim_farmers",
            "Each farmer's dealings with both mills.",
            key=["farmer_key"],
            columns=[
                Name("farmer_name", "The commonest spelling of the name."),
                *TOTALS,
                Column("first_seen_on", "The day of the first record."),
                Column("last_seen_on", "The day of the latest."),
            ],
            parity=ALL_IS_COUNTED,
        ),
    ],
)
