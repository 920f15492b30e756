"""Giving each version of a feed's files its proof, and holding those that their own claims contradict."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.expected import ROWS, expected_of
from pipeline_assets.decisions.questions import (
    ACCEPT,
    BY_BALANCE,
    PROOF,
    Option,
    Question,
    outcome_rows,
    outcome_text,
    own_currency,
)
from pipeline_assets.declarations.columns import Number
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.readers.forms import PDF, STATEMENT
from pipeline_assets.sql import literal
from pipeline_assets.staging.fixes.state import FeedFixes
from pipeline_assets.staging.format_inference import SIDE_ANSWERS, FormatInference
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.facts import is_from_earlier_release
from pipeline_assets.storage.ledger import Proof, Version
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.wording import shell_argument

if TYPE_CHECKING:
    from pipeline_assets.proof.lines import Lines
    from pipeline_assets.proof.verdict import Verdict


class Prover:
    def __init__(
        self, store: TypedStore, answers: Answers, staged: Mapping[int, StagedSheet], fixes: FeedFixes
    ) -> None:
        self.warehouse, self.context, self.feed = store.warehouse, store.context, store.feed
        self.answers, self.staged, self.fixes = answers, staged, fixes

    def side_that_chains(self, version: Version, formats: FormatInference) -> str:
        """DR or CR, if the balance chains when that one is below zero, and not when the other is."""
        from pipeline_assets.proof.verdict import verdict_on  # Loads Polars.

        verdicts = {side: verdict_on(self._lines(version, formats, side), {}) for side in SIDE_ANSWERS.values()}
        chaining = [side for side, one in verdicts.items() if one.findings.holding and not one.findings.failing]
        return chaining[0] if len(chaining) == 1 else ""

    def prove(self, versions: Iterable[Version], formats: FormatInference) -> dict[int, Question]:
        """Gives the question of each version that is held, by its id."""
        asked = {version.id: self._prove(version, formats) for version in versions}
        return {version_id: question for version_id, question in asked.items() if question}

    def _prove(self, version: Version, formats: FormatInference) -> Question | None:
        expected, form = self._expected(version), version.sheets[0].form if version.sheets else ""
        has_totals = any(sheet.set_aside or sheet.stated for sheet in version.sheets)
        has_claims = expected or self.feed.balance or has_totals or form == PDF
        if not (has_claims if version.records else has_totals and form == STATEMENT):
            version.proof = version.proof_detail = version.proved_with = None
            return None
        answer = self.answers.choice(version, PROOF)
        stamps = [self.staged[sheet.sheet_id].stamp for sheet in version.sheets]
        if version.proved_with == (basis := fingerprint(stamps, sorted(expected.items()), answer)):
            return None
        from pipeline_assets.proof.saved import save_findings  # These load Polars.
        from pipeline_assets.proof.verdict import verdict_on

        verdict = verdict_on(lines := self._lines(version, formats), expected, answer == BY_BALANCE)
        if verdict.proof is not Proof.PROVED and any(self.fixes.of_sheet(s.sheet_id) for s in version.sheets):
            fixed = self._lines(version, formats, with_fixes=True)
            lines, verdict = _better((lines, verdict), (fixed, verdict_on(fixed, expected, answer == BY_BALANCE)))
        save_findings(lines, verdict, was_proved_before=version.proof is not None)
        version.proof, version.proof_detail, version.proved_with = verdict.proof, verdict.detail, basis
        is_contradicted = verdict.proof is Proof.CONTRADICTED
        if not is_contradicted and (form != PDF or verdict.proof is Proof.PROVED):
            return None
        if answer == ACCEPT:
            version.proof = Proof.ACCEPTED if is_contradicted else verdict.proof
            return None
        if is_from_earlier_release(self.warehouse, version) and not verdict.misses_expectation:
            return None
        version.proved_with = None  # Its question is put anew in each run.
        return self._question(version, lines, verdict)

    def _expected(self, version: Version) -> dict[str, Decimal]:
        numbers = {column.name for column in self.feed.read if isinstance(column, Number)} if self.answers.all else ()
        return {name: total for name, total in expected_of(self.answers, version).items() if name in {ROWS, *numbers}}

    def _lines(
        self, version: Version, formats: FormatInference, negative: str = "", with_fixes: bool = False
    ) -> "Lines":
        from pipeline_assets.proof.lines import Lines, SheetAsRead

        sheets = []
        for sheet in (sheet for sheet in version.sheets if sheet.parts):
            read_as = formats.of(version, sheet)
            shows_its_mark = any(self.staged[sheet.sheet_id].number_votes)
            read_as = read_as._replace(negative=negative or read_as.negative)
            sheets.append(SheetAsRead(sheet, read_as, shows_its_mark, self.fixes.of_sheet(sheet.sheet_id) * with_fixes))
        names = [*(column.name for column in self.feed.summed), *self._expected(version).keys() - {ROWS}]
        return Lines(self.warehouse, self.context, self.feed, sheets, list(dict.fromkeys(names)))

    def _question(self, version: Version, lines: "Lines", verdict: "Verdict") -> Question:
        from pipeline_assets.proof.mending import mending_command

        options = [Option(ACCEPT, "To count it as it is", self._outcome(lines, verdict))]
        if verdict.findings.has_unmoved_lines:
            from pipeline_assets.proof.verdict import verdict_on

            if (without := verdict_on(lines, self._expected(version), by_balance=True)).proof is not Proof.CONTRADICTED:
                options.append(Option(BY_BALANCE, "To leave out what moves no balance", self._outcome(lines, without)))
        name = version.label_in_feed
        situation = f"{name} doesn't add up. {verdict.detail} It waits until it is saved again."
        if lines.form == PDF:
            rows_sql = f"from raw_{self.feed.suffix} where source_file = {literal(version.source_file)}"
            problem = "doesn't add up as we read it" if verdict.findings.failing else "is a PDF that nothing proves"
            situation = (
                f"{name} {problem}. {verdict.detail} Compare its rows with its pages before you accept it. "
                f"`pipeline query {self.context.name} {shell_argument(rows_sql)}` lists them."
            )
        return Question(
            version.source_file,
            version.version,
            version.sha256,
            PROOF,
            situation,
            options,
            fix=mending_command(version, lines, verdict.findings.suspect) if verdict.findings.failing else "",
        )

    def _outcome(self, lines: "Lines", verdict: "Verdict") -> str:
        from pipeline_assets.proof.figures import as_decimal

        counting = (lines.rows["is_line"] & lines.rows["is_kept"]).scatter(sorted(verdict.findings.unbooked), False)
        columns = [column for column in self.feed.totals if column.name in lines.columns]
        values = [*(lines.values(c.name).alias(c.name) for c in columns), *map(lines.read, own_currency(self.feed))]
        sums = outcome_rows(self.feed, columns, lines.rows.select("at", *values).filter(counting))
        return outcome_text(columns, *((name, count, *map(as_decimal, totals)) for name, count, *totals in sums))


def _better(as_written: "tuple[Lines, Verdict]", as_fixed: "tuple[Lines, Verdict]") -> "tuple[Lines, Verdict]":
    """A fix can settle a file, and never unproves one."""
    (lines, verdict), (fixed_lines, fixed) = as_written, as_fixed
    if fixed.proof is Proof.CONTRADICTED and verdict.proof is not Proof.CONTRADICTED:
        return lines, replace(verdict, detail=f"{verdict.detail} With its fixes it doesn't add up. {fixed.detail}")
    return fixed_lines, replace(fixed, detail=f"With its fixes: {fixed.detail}")
