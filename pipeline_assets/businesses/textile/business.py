"""A dye plant in El Salvador: three lines, two temperature units and two colour scales."""

from pipeline_assets.api import (
    Business,
    Check,
    Choice,
    Code,
    Column,
    Computed,
    Daily,
    Day,
    Feed,
    Number,
    Parity,
    Rule,
    Settings,
    Table,
    Time,
    TimeZone,
    Whole,
)


class TextileSettings(Settings):
    timezone: TimeZone = "America/El_Salvador"


BATCHES = Feed(
    "batches",
    "Each dye batch, with temperatures in Celsius and colour scores as measured.",
    table="batch_data",
    columns=[
        Code(
            "batch_id",
            "Line, day and number.",
            required=True,
            pattern="L[0-9]-[0-9]{8}-[0-9]{3}",
            example="L1-20250115-001",
        ),
        Whole("line_number", "The dye line.", required=True, min=1, max=3),
        Choice("fabric_type", "The fabric.", required=True, values=["polyester", "cotton_blend"]),
        Code("dye_formula", "The formula.", required=True, example="PMS-2145"),
        Number(
            "temperature",
            "The dye bath's temperature. Line 1 reports Fahrenheit.",
            unit="°C",
            required=True,
            min=50,
            max=140,
            convert="if(line_number = 1, (temperature - 32) * 5 / 9, temperature)",
        ),
        Number("humidity", "The air's relative humidity.", unit="%", min=0, max=100),
        Number("chemical_concentration", "Auxiliaries in the bath.", unit="g/L", min=0, max=50),
        Number("color_match_score", "Delta-E for polyester, 0 to 100 for cotton blend.", required=True, min=0, max=100),
        Choice("pass_fail", "The verdict that the line recorded.", values=["pass", "fail"]),
        Code("operator_id", "The operator.", required=True, example="OP-001"),
        Time("timestamp", "When it was dyed, in local time.", required=True),
        Day("production_date", "The day in the batch's id.", derive="try_strptime(batch_id[4:11], '%Y%m%d')"),
    ],
    rules=[
        Rule("batch_id", "production_date is not null and year(production_date) >= 2000", "a real date in its middle"),
        Rule("batch_id", "batch_id[2] = line_number::varchar", "the same line as in line_number"),
        Rule(
            "color_match_score",
            "fabric_type <> 'polyester' or color_match_score <= 20",
            "a Delta-E of 0 to 20 for polyester",
        ),
        Rule("timestamp", "abs(timestamp::date - production_date) <= 1", "a time within a day of the date in the id"),
    ],
    key=["batch_id"],
    day="production_date",
    withdraws="by day",
    arrives="daily",
)

VERDICTS_AGREE = Check(
    "verdicts_agree",
    "The recorded pass_fail is what the score says.",
    """
    select source_file || ': pass_fail contradicts the score in ' || counted(count(*), 'batch', plural := 'batches')
        || ', first on line ' || min(source_line) || '. The score decides.' as message
    from int_batch_quality
    where is_pass <> (pass_fail = 'pass')
    group by source_file
    order by max(production_date) desc, source_file""",
    blocking=False,
)

business = Business(
    "Dye plant",
    settings=TextileSettings,
    feeds=[BATCHES],
    tables=[
        Daily(
            "int_batch_quality",
            "Each batch, judged on its own fabric's scale.",
            key=["production_date", "batch_id"],
            day="production_date",
            columns=[
                Column("is_pass", "Below 2.0 Delta-E for polyester, above 95 for cotton blend.", required=True),
                Number(
                    "normalized_score", "Both scales as one, with the pass mark at 95.", required=True, min=0, max=100
                ),
                Column("time_of_day", "night, morning, afternoon or evening: six hours each, from midnight."),
            ],
            parity=[Parity(["stg_batch_data"])],
            checks=[VERDICTS_AGREE],
        ),
        Table(
            "int_operator_performance",
            "Each operator's last 30 batches on each line.",
            key=["operator_id", "line_number"],
            columns=[
                Whole("batch_count", "Batches.", min=1, max=30),
                Number("pass_rate", "The share that passed.", min=0, max=1),
                Column("last_batch_at", "When the latest was dyed."),
            ],
        ),
        Daily(
            "fct_daily_quality",
            "Each day's batches, by line, fabric and formula.",
            key=["production_date", "line_number", "fabric_type", "dye_formula"],
            day="production_date",
            columns=[
                Whole("batch_count", "Batches.", min=1),
                Whole("failed_count", "Batches that failed, and need dyeing again.", min=0),
                Number("avg_normalized_score", "Their mean score.", min=0, max=100),
            ],
            parity=[Parity(["int_batch_quality"], ours="sum(batch_count)")],
        ),
        Computed(
            "fct_quality_drivers",
            "What each factor does to the odds of failing, with the others held equal.",
            key=["factor", "level"],
            inputs=["int_batch_quality"],
            columns=[
                Column("factor", "The column of int_batch_quality."),
                Column("level", "Its value, or for a measurement the step up."),
                Column("compared_with", "The value that it is compared with: the commonest."),
                Number("odds_ratio", "Above 1, failing is likelier.", min=0),
                Number("ci_low", "The low end of its 95% interval.", min=0),
                Number("ci_high", "The high end.", min=0),
                Column("verdict", "more failures, fewer failures, inconclusive, or insufficient data."),
                Whole("batch_count", "Batches."),
            ],
        ),
    ],
)
