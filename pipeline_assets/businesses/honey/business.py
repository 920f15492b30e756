"""A honey cooperative in Mozambique, whose collection points each keep their own harvest sheets."""

from pipeline_assets.api import (
    Business,
    Check,
    Choice,
    Code,
    Column,
    Day,
    Exact,
    Feed,
    Name,
    Number,
    Parity,
    Same,
    Settings,
    Table,
    TimeZone,
    Whole,
)

POUND_KG = 0.45359237

PERIOD = r"(q[1-4]|(19|20)[0-9]{2})"
NAME_UP_TO_ITS_PERIOD = rf"""regexp_replace(
    regexp_replace(source_name, '(?i)^((copy of|{PERIOD})[-_ .]*)+', ''),
    '(?i)[-_ .]*({PERIOD}|[-_ ]corrected|\([0-9]+\)| - copy).*',
    ''
)"""
POINT_IN_FILE_NAME = f"""array_to_string(
    [upper(word[1]) || lower(word[2:]) for word in regexp_extract_all({NAME_UP_TO_ITS_PERIOD}, '[^-_ ]+')], ' '
)"""


class HoneySettings(Settings):
    timezone: TimeZone = "Africa/Maputo"


HARVESTS = Feed(
    "harvest-data",
    "Every line of every harvest sheet, valid or not.",
    table="harvests",
    columns=[
        Name(
            "beekeeper_name",
            "Who delivered.",
            required=True,
            headers=["beekeeper_name", "beekeeper", "name", "nome", "apicultor"],
        ),
        Day("collection_date", "When.", required=True, headers=["collection_date", "date", "data"]),
        Exact(
            "weight_kg",
            "Honey delivered.",
            unit="kg",
            above=0,
            max=1_000,
            places=10,
            headers=["weight_kg", "kg", "peso_kg"],
            other_units={"weight_lbs": POUND_KG, "lbs": POUND_KG},
        ),
        Choice(
            "quality_grade",
            "Its grade.",
            values=["A", "B+", "B", "C"],
            headers=["quality_grade", "grade", "quality", "qualidade"],
        ),
        Exact(
            "price_paid_mzn",
            "Paid for the delivery.",
            unit="MZN",
            min=0,
            headers=["price_paid_mzn", "price", "price_mzn", "preço"],
        ),
        Name(
            "collection_point",
            "Where: as the sheet says, or else the file's name up to its quarter or year.",
            may_be_absent=True,
            convert=f"coalesce(collection_point, nullif({POINT_IN_FILE_NAME}, ''), source_name)",
        ),
        Code("receipt_no", "The receipt, which tells two equal deliveries apart.", may_be_absent=True),
    ],
    day="collection_date",
    restated_by=[
        Same(["receipt_no"], versions_only=True),
        Same(["beekeeper_name", "collection_date"], versions_only=True, unless_differs="receipt_no"),
    ],
    dates_get_fixed=True,
    keeps_invalid=True,
    arrives="quarterly",
)

NO_DUPLICATES = Check(
    "no_duplicates",
    "No record equals another in every value.",
    """
    select format('{}: {} counted once, being equal to another in every value; {:,.2f} MZN is at stake. ',
            source_file, counted(count(*), 'duplicate record'),
            coalesce(sum(price_paid_mzn), 0)::double)
        || 'If they are separate deliveries, give each its receipt_no.' as message
    from int_harvests
    where is_duplicate
    group by source_file
    order by max(collection_date) desc, source_file""",
    blocking=False,
)
business = Business(
    "Honey cooperative",
    settings=HoneySettings,
    feeds=[HARVESTS],
    tables=[
        Table(
            "int_harvests",
            "The valid records, with duplicates marked.",
            columns=[
                Column("harvest_id", "A hash of the record's values, so the same across rebuilds.", required=True),
                Column("beekeeper_key", "The beekeeper's name without its case and spacing."),
                Name("beekeeper", "The commonest spelling of that name."),
                Column("is_duplicate", "Whether an earlier record equals it in every value."),
            ],
            parity=[Parity(["stg_harvests"], theirs="countif(is_valid)")],
            checks=[NO_DUPLICATES],
        ),
        Table(
            "fct_harvests",
            "Each delivery, once.",
            key=["harvest_id"],
            columns=[Number("price_per_kg", "Price over weight.", unit="MZN/kg", min=0)],
            parity=[Parity(["int_harvests"], theirs="countif(not is_duplicate)")],
        ),
        Table(
            "dim_beekeepers",
            "Each beekeeper's deliveries to each collection point.",
            key=["beekeeper_key", "collection_point"],
            columns=[
                Whole("delivery_count", "Deliveries.", min=1),
                Number("paid_mzn", "Paid for them.", unit="MZN", min=0),
                Column("first_delivery_on", "The day of the first."),
                Column("last_delivery_on", "The day of the latest."),
            ],
            parity=[
                Parity(["fct_harvests"], ours="sum(delivery_count)"),
                Parity(["fct_harvests"], ours="sum(paid_mzn)", theirs="sum(price_paid_mzn)"),
            ],
        ),
    ],
)
