"""A feed's open errors, counted by reason."""

from dataclasses import dataclass

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.fixes.offers import open_errors_sql
from pipeline_assets.storage.connection import Row, Warehouse

MOST_LISTED = 500

# A reason quotes the bad value, and may name another line. Without these, like errors have one reason.
_REASON = r"""regexp_replace(
    regexp_replace(reason, ' is ".*?"( before any conversion)?: expected', ': expected', 'gs'),
    'on line \d+', 'on a later line', 'g')"""
_OUTCOME = "case when not kept then 'rejected' when is_left_out then 'kept, in no total' else 'kept' end as outcome"


@dataclass(frozen=True)
class OpenErrors:
    rejected: int
    kept: int
    reasons: list[Row]
    """The rejected first, and then the commonest."""
    records: list[Row]
    """The first `MOST_LISTED`, from the last file back, so that a new day's are among them."""

    @property
    def total(self) -> int:
        return self.rejected + self.kept


def open_errors(warehouse: Warehouse, feed: Feed) -> OpenErrors:
    reasons = warehouse.rows(f"""
        select {_OUTCOME}, {_REASON} as reason, count(*) as records,
            arg_min(source_file || ':' || source_line, (source_file, source_line)) as first
        from {open_errors_sql(feed)} group by 1, 2 order by 1 desc, 3 desc, 2""")
    records = warehouse.rows(f"""
        select * exclude (source_text), {_OUTCOME} from {open_errors_sql(feed)}
        order by kept, source_file desc, source_line limit {MOST_LISTED}""")
    rejected = sum(row["records"] for row in reasons if row["outcome"] == "rejected")
    return OpenErrors(rejected, sum(row["records"] for row in reasons) - rejected, reasons, records)
