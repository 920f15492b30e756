"""The SQL that converts a batch of parsed records and validates each value, written from the feed's declaration.

It reads `batch`, which has each column's value (a reference's is its surrogate key), `<column>__bad` where its text
could not be read, and `_problem` for a broken line. The reasons need `<column>__text` and `_source_text` too.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date

from pipeline_assets import __version__
from pipeline_assets.declarations.columns import Column, Day, Reference
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed, Rule
from pipeline_assets.declarations.text_columns import is_free_text
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.readers.limits import LOST_DIGITS, NO_RESULT
from pipeline_assets.sql import any_of, literal, quoted, quoted_list, words_in
from pipeline_assets.staging.references import NO_REFERENCE, lookup_table, surrogate_key_column, with_looked_up_columns
from pipeline_assets.staging.tables import day_of, own_columns
from pipeline_assets.storage.ledger import WITHHELD

EARLIEST_DAY = date(2000, 1, 1)


@dataclass(frozen=True)
class _Test:
    flag: str
    column: Column
    expected: str

    @property
    def rejects(self) -> bool:
        return self.column.required or self.column.strict or bool(self.column.derive)


class Validator:
    def __init__(self, context: BusinessContext, feed: Feed, tomorrow: str = "", sound: Collection[str] = ()) -> None:
        """`tomorrow` is SQL that stands in for the date, for showing the query without running it.

        `sound` names the columns whose every value in the batch is known to be good. They need no test.
        """
        self.context, self.feed = context, feed
        self.tomorrow = tomorrow or literal(context.tomorrow)
        self.rules = list(feed.rules)
        if feed.partitioned:
            first_day = context.settings.first_day
            expected = f"{first_day} or later, which is [{context.name}] first_day in pipeline.toml"
            self.rules.append(Rule(feed.day, f"{quoted(feed.day)} >= {literal(first_day)}", expected))
        self._tested = [column for column in feed.read if column.name not in sound]
        mentioned = mentioned_in(context, feed) if sound else set()
        self.read = [column for column in feed.read if column.name not in sound or column.name in mentioned]
        """The columns that the SQL needs."""
        self._rule_tests = [_Test(f"_rule_{n}", feed.column(r.column), r.expected) for n, r in enumerate(self.rules)]
        self.tests = [_Test(f"{column.name}__fails", column, column.expected) for column in self._tested]
        self.tests += self._rule_tests

    @property
    def has_work(self) -> bool:
        return bool(self.tests) or any(column.derive for column in self.feed.stored)

    def records_sql(self) -> str:
        """It gives only the columns whose staged values may differ from those that were parsed."""
        changing = {c.name for c in self.feed.stored if c.derive} | {c.name for c in self._tested}
        staged = {c.name: self._staged(c, quoted(c.name)) for c in own_columns(self.feed) if c.derive or c in self.read}
        own = (sql for name, sql in staged.items() if name in changing or sql != quoted(name))
        surrogates = (self._staged(c, surrogate_key_column(c), str(NO_REFERENCE)) for c in self.feed.references)
        columns = "".join(f"\n    {column}," for column in [*surrogates, *own])
        return f"{self._validated()}\nselect _row,{columns}\n    _rejected, _has_errors\nfrom {self._derived_again()}"

    def _derived_again(self) -> str:
        """A rule may read a derived value, and may empty a value that one is derived from."""
        sources = {word for column in self.feed.stored for word in words_in(column.derive)}
        emptied: dict[str, str] = {}
        for test in (test for test in self._rule_tests if not test.rejects and test.column.name in sources):
            name = test.column.name
            emptied[name] = f"if({test.flag}, null, {emptied.get(name, quoted(name))})"
        if not emptied:
            return "validated"
        derived = {column.name: self._derived(column) for column in self.feed.stored if column.derive}
        rest = f"select * exclude ({quoted_list(derived)}) from (select {_star(emptied)} from validated)"
        return f"(select *, {', '.join(f'{sql} as {quoted(name)}' for name, sql in derived.items())} from ({rest}))"

    def _derived(self, column: Column) -> str:
        return f"({self._sql(column.derive)})::{column.sql_type}"

    def errors_sql(self) -> str:
        reasons = ",\n        ".join(
            f"case when {self._is_reported(test)} then {self._reason(test)} end" for test in self.tests
        )
        too_late = [f"{column.name}__ahead" for column in self._tested if isinstance(column, Day)]
        return f"""{self._validated()}
select sheet_id, source_line, {day_of(self.feed)},
    coalesce(_problem, concat_ws('; ',
        {reasons or "null"}
    )),
    {"null" if self.feed.is_private else "_source_text"}, _rejected,
    least(null::date, {", ".join(too_late) or "null"}) - 1
from validated where _has_errors"""

    def faults_sql(self) -> str:
        """The column and the reason of each test that a record fails."""
        faults = (f"if({test.flag}, [{literal(test.column.name)}, {self._reason(test)}], null)" for test in self.tests)
        return f"{self._validated()}\nselect unnest([{', '.join(faults)}]::varchar[][]) from validated"

    def _validated(self) -> str:
        feed, read = self.feed, self.read
        looked_up = "".join(
            f""",
        {c.name}__lookup.* rename (
            surrogate_key as {surrogate_key_column(c)}, natural_key as {quoted(c.name)}, key as {c.name}__key
        ),
        {c.name}__lookup.natural_key is not null and {c.name}__lookup.key is null as {c.name}__is_orphan"""
            for c in feed.references
        )
        joins = "".join(
            f"\n    join {lookup_table(feed, c)} as {c.name}__lookup"
            f" on {c.name}__lookup.surrogate_key = batch.{quoted(c.name)}"
            for c in feed.references
        )
        without_references = f" exclude ({quoted_list(c.name for c in feed.references)})" if feed.references else ""
        derived = [f"{self._derived(c)} as {quoted(c.name)}" for c in feed.stored if c.derive]
        ahead = [
            f"case when {c.name}__fails and {quoted(c.name)}::date > {self.tomorrow} then {quoted(c.name)}::date end"
            f" as {c.name}__ahead"
            for c in self._tested
            if isinstance(c, Day)
        ]
        good = {
            c.name: f"if({c.name}__fails, null, {quoted(c.name)})" for c in self._tested if c not in feed.references
        }
        broken_rules = [
            _whether(f"{quoted(rule.column)} is not null and not ({self._sql(rule.must)})") + f" as _rule_{number}"
            for number, rule in enumerate(self.rules)
        ]
        rejects = any_of(["_problem is not null", *(test.flag for test in self.tests if test.rejects)])
        with_errors = any_of(["_rejected", *(test.flag for test in self.tests if not test.rejects)])
        return f"""with matched as (
    select batch.*{without_references}{looked_up}
    from batch{joins}
),
converted as (
    select {_star({c.name: self._converted(c) for c in read})}
    from matched
),
tested as (
    select {_lines(["*", *(f"{self._fails(c)} as {c.name}__fails" for c in self._tested)])}
    from converted
),
cleaned as (
    select {_lines([_star(good), *ahead])}
    from tested
),
derived as (select {_lines(["*", *derived])} from cleaned),
ruled as (select {_lines(["*", *broken_rules])} from derived),
validated as (
    select *,
        {rejects} as _rejected,
        {with_errors} as _has_errors
    from ruled
)"""

    def _sql(self, text: str) -> str:
        return with_looked_up_columns(self.context.sql(text), self.feed)

    def _converted(self, column: Column) -> str:
        if isinstance(column, Reference):
            return f"coalesce({column.name}__key, {quoted(column.name)})"
        converted, as_read = (
            f"try_cast({sql} as {column.sql_type})" for sql in (self._sql(column.convert), quoted(column.name))
        )
        # A header that gives its unit has said what the conversion would guess, and a fix is in the staged unit.
        return f"if({column.name}__is_converted, {as_read}, {converted})" if column.convert else as_read

    def _fails(self, column: Column) -> str:
        return _whether(any_of([f"{column.name}__bad", *self._faults(column)]))

    def _faults(self, column: Column) -> list[str]:
        """Conditions for all that can be wrong with a value that could be read."""
        name, conditions = quoted(column.name), []
        if column.allowed:
            conditions.append(f"not ({column.allowed})")
        if isinstance(column, Reference):
            conditions.append(f"{column.name}__is_orphan")
        if isinstance(column, Day):
            is_odd = f"{name} < {literal(EARLIEST_DAY)}" + (
                "" if column.ahead else f" or {name} >= {self.tomorrow} + 1"
            )
            conditions.append(f"({is_odd}) and ({self._sql(column.any_date_when) or 'false'}) is not true")
        if column.required:
            other = column.may_be_empty_with
            conditions.append(f"{name} is null" + (other and f" and ({quoted(other)} is not null or {other}__bad)"))
        return conditions

    def _staged(self, column: Column, name: str, empty: str = "null") -> str:
        """A rejected record keeps the values that break a rule, since they tell which record it restates."""
        broken = [test for test in self._rule_tests if test.column is column]
        flags = [test.flag for test in broken if self.feed.keeps_invalid or not test.rejects]
        if self.feed.keeps_invalid and column.name not in self.feed.identity and not (column.convert or column.derive):
            flags.append("_problem is not null")  # A broken line's cells may be in the wrong columns.
        value = f"if({any_of(flags)}, {empty}, {name})" if flags else name
        # Parquet has no interval that is exact to the microsecond.
        value = f"epoch_us({value})" if column.sql_type == "INTERVAL" else value
        return name if value == name else f"{value} as {name}"

    def _is_reported(self, test: _Test) -> str:
        """Text that is withheld only because another value is wrong is no error of its own."""
        if not (self.feed.is_private and is_free_text(test.column)) or test.column.derive:
            return test.flag
        causes = (t.flag for t in self.tests if t.column.required and not is_free_text(t.column))
        return f"{test.flag} and not ({test.column.name}__text = {literal(WITHHELD)} and ({any_of(causes)}))"

    def _reason(self, test: _Test) -> str:
        column = test.column
        text = f"{quoted(column.name)}::varchar" if column.derive else f"{column.name}__text"
        header = column.file_headers[0]
        label = literal(column.name if header == column.name else f"{column.name} ({header})")
        if self.feed.is_private:
            withheld = (
                " is not stored, as it may be a name out of place (check the columns' order, and fill in the name)"
            )
            shown = f"if({text} = {literal(WITHHELD)}, {literal(withheld)}, ' is not valid')"
            shown = shown if is_free_text(column) else "' is not valid'"
        else:
            shown = f"' is \"' || left({text}, 80) || '\"'"
            if column.convert and column.unit:
                shown += " || ' before any conversion'"
            no_result = " is a formula with no worked-out result (open the workbook, and save it again)"
            shown = f"if({text} = {literal(NO_RESULT)}, {literal(no_result)}, {shown})"
            if column.sql_type == "VARCHAR":
                lost = " is a long number that has lost its last digits (format the column as text, and enter it again)"
                shown = f"if(regexp_matches({text}, {literal(LOST_DIGITS)}), {literal(lost)}, {shown})"
        unless = f", unless {column.may_be_empty_with} is empty too" if column.may_be_empty_with else ""
        missing = literal(f" is empty: expected {test.expected}{unless}")
        wrong = literal(f": expected {test.expected}")
        return f"{label} || if({text} = '', {missing}, {shown} || {wrong})"


def is_in_span(column: Day, first: date, last: date, tomorrow: date) -> bool:
    """Whether all days between these two pass the test of a date, whatever the record's other values are."""
    return column.any_date_when == "true" or (first >= EARLIEST_DAY and (column.ahead or last <= tomorrow))


def mentioned_in(context: BusinessContext, feed: Feed) -> set[str]:
    """The columns that a rule, or the test or the value of another column, may read."""
    pieces = [feed.day, *(text for rule in feed.rules for text in (rule.column, rule.must))]
    for column in feed.stored:
        pieces += [column.convert, column.derive, column.may_be_empty_with, getattr(column, "any_date_when", "")]
    return {word for piece in set(pieces) for word in words_in(context.sql(piece))}


def _whether(condition: str) -> str:
    """False where the condition is null. DuckDB works this out faster than a coalesce."""
    return f"if({condition}, true, false)"


def _lines(expressions: Iterable[str]) -> str:
    return ",\n        ".join(expressions)


def _star(replacements: Mapping[str, str]) -> str:
    """Like `* replace`, whose cost in DuckDB grows with the square of the columns."""
    replaced = (f"{sql} as {quoted(name)}" for name, sql in replacements.items())
    return _lines([f"* exclude ({quoted_list(replacements)})", *replaced]) if replacements else "*"


def staging_fingerprint(context: BusinessContext, feed: Feed) -> str:
    """Covers the declarations and the settings that every record of the feed is staged with."""
    validator = Validator(context, feed, "current_date + 1")
    columns = [replace(column, description="") if column.description else column for column in feed.columns]
    identity = feed.key, feed.day, feed.restated_by, feed.within, feed.closed_by
    merging = identity, feed.balance, feed.rolling, feed.dates_get_fixed, feed.withdraws, feed.keeps_invalid
    return fingerprint(
        __version__, validator.errors_sql(), columns, merging, context.settings.timezone, context.has_timezone
    )
