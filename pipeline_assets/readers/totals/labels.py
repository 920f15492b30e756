"""The words by which people label totals and balances, in the languages that we know."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from pipeline_assets.months import MONTH
from pipeline_assets.readers.sheets import ClaimKind

_TOTAL = (
    r"(?:(?:sub|sous)[- ]?)?(?:totals?|totais|totale|totaal|totalt)|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt"
    r"|gesamtbetrag|sum|soma|suma|i alt|итого|всего|合計|合计|小計|小计|总计|စုစုပေါင်း"
)
_PERIOD_WORD = (
    rf"{MONTH}|q[1-4]|grand|geral|general|général|overall|all|daily|weekly|monthly|yearly|annual|ytd|day|week"
    r"|month|quarter|year|page|for|of|the|d[aeou]|de[ls]|m[eê]s|a[nñ]o|d[ií]a|semana|trimestre|mensal|mensual|anual"
    r"|mois|année|jour|semaine|monats?|jahr(?:es)?|woche"
)
_PERIOD_NUMBER = r"(?:19|20)?\d\d?"
_PERIOD = f"{_PERIOD_WORD}|{_PERIOD_NUMBER}"
# A number needs a gap after it. Otherwise every way to divide a long reference into numbers would be tried.
_PERIODS = rf"(?:(?:{_PERIOD_WORD})\W*|{_PERIOD_NUMBER}\W+)+"
_SUBJECT = (
    r"income|expenses?|expenditures?|costs?|sales|revenues?|assets|liabilities|equity|amount|due|paid|hours|fees"
    r"|credits|debits|payments|receipts|deposits|withdrawals|outgoings|spent|spending|budget|other|fixed|variable"
    r"|operating|current|net|gross|and|goods|sold|in|out|einnahmen|ausgaben|kosten"
)
_AS_OF = r"(?:\W+(?:(?:as of|as at|at|on|au|al|am|em|per|vom) )?\d{1,4}[-./]\d\d?[-./]\d{1,4})?"
OPENING = (
    r"(?:(?:opening|beginning|starting|initial|previous|prior)[ _](?:statement |available[ _])?balance"
    r"|(?:balance )?brought forward|b/fwd"
    r"|bal(?:ance|\.)? (?:b/?[fd]|b/?fwd|forward)|anfangssaldo|alter (?:kontostand|saldo)|saldovortrag|ancien solde"
    rf"|solde (?:initial|précédent)|saldo (?:anterior|inicial|iniziale|początkowe)|beginsaldo|ingående saldo){_AS_OF}"
)
_RESULT = (
    r"(?:net|gross|operating)(?: \w+)? (?:income|profit|loss|margin|cash flow)\b.{0,12}|average|surplus|deficit"
    rf"|{OPENING}"
)
_CLOSING = (
    r"(?:(?:closing|ending) balance|bal(?:ance|\.)? (?:c/?[fd]|c/?fwd)|(?:balance )?carried forward|c/fwd"
    rf"|endsaldo|(?:neuer )?kontostand|neuer saldo|nouveau solde|solde final"
    rf"|saldo (?:finale?|atual|actual|(?:do )?dia|końcowe)|s a l d o|eindsaldo|utgående saldo){_AS_OF}"
)
_AT_AN_END = r"[bc]/[fd]|(?:opening|closing) (?:float|cash)|cash [io]n hand|carried over|balance (?:at|on|from) .{1,30}"
"""A balance on a cash book's first or last line. Elsewhere it may be a breakfast, or wages that were paid in cash."""
_NEW_BALANCE = rf"new balance{_AS_OF}"
SUMMARY = r"(?i)\b(?:summary|totals?|balance|zusammenfassung|saldo|récapitulatif|solde|resumo|resumen)\b"

Label = Literal["closing", "new", "certain", "bare", "result", "end", "named", "none"]
"""Such as `Closing balance`, `New balance`, `March total`, `Total`, `Net income`, `B/F`, `Total for Ana`, and none."""
LABELS: dict[Label, str] = {
    "closing": _CLOSING,
    "new": _NEW_BALANCE,
    "certain": rf"{_PERIODS}(?:{_TOTAL})(?:\W+(?:{_PERIOD}))*|(?:{_TOTAL})(?:\W+(?:{_PERIOD}))+"
    rf"|sub[- ]?totals?|(?:zwischen|tages|wochen|monats)summe",
    "bare": rf"(?:(?:{_PERIOD}|{_SUBJECT})\W+)*(?:{_TOTAL})(?:\W+(?:{_PERIOD}|{_SUBJECT}))*",
    "result": _RESULT,
    "end": _AT_AN_END,
    "named": rf"(?:{_TOTAL})\W.{{1,80}}|.{{1,80}}\W(?:{_TOTAL})",
}
_ANY = (LABELS["named"], _TOTAL, _RESULT, _CLOSING, _NEW_BALANCE, _AT_AN_END, LABELS["certain"])
ANY_LABEL = rf"(?i)^\W*(?:{'|'.join(_ANY)})\W*$"
AROUND_A_NAME = re.compile(rf"(?i)^\W*(?:{_TOTAL})\W+(?:(?:for|of)\W+)?|\W+(?:{_TOTAL}|with sub-?accounts)\W*$")
SURNAME = re.compile(r"(?i)\b(?:sum|soma|suma)\b")
"""Words for a total that are people's names too."""

_LONGEST_LABEL = 200
_KINDS = {
    ClaimKind.OPENING: OPENING,
    ClaimKind.CLOSING: f"{_CLOSING}|{_NEW_BALANCE}",
    ClaimKind.NONE: _RESULT,
    ClaimKind.TOTAL: rf"(?!.*\b(?:ytd|year|yearly|annual)\b)(?:{_TOTAL}|{LABELS['certain']})",
}


@lru_cache(maxsize=4096)
def is_a_label(text: str) -> bool:
    return len(text) < _LONGEST_LABEL and bool(re.search(ANY_LABEL, text))


def claim_kind(words: Sequence[str]) -> ClaimKind:
    """Of a totals row, by those of its cells that hold words."""
    for kind, label in _KINDS.items():
        if any(re.fullmatch(rf"(?i)\W*(?:{label})\W*", cell) for cell in words):
            return kind
    return ClaimKind.NAMED if words else ClaimKind.TOTAL
