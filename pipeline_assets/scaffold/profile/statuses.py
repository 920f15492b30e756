"""The columns that say whether a payment went through."""

import re
from collections.abc import Iterator, Sequence

from pipeline_assets.readers.values.choices import NO, YES
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.roles import awaits_amounts, is_code
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of

_SETTLED = r"(?i)^(?:paid|complet|succe|settled|approved|cleared|posted|captured|bezahlt|gebucht|pago|pagad|..成功)"
FAILED = (
    r"fail|cancel|declin|storn|fehlgeschl|abgebroch|abgelehn|[ée]chec|[ée]chou|ann?ul|refus[ée]|rechaz|recusad|negad"
    r"|unsuccess|falh|fallid|fallit|rifiut|mislukt|geweigerd|geannul|odrzuc|batal|dibatal|gagal|交易关闭|已关闭|已取消|..失败"
)
"""How the words for it start."""
NEVER_PAID = [
    "Failed",
    "Declined",
    "Denied",
    "Rejected",
    "Cancelled",
    "Canceled",
    "Void",
    "Voided",
    "Reverted",
    "Expired",
    "Blocked",
    "Incomplete",
    "Abandoned",
    "Error",
    "Uncaptured",
    "requires_payment_method",
    "Draft",
    "Deleted",
    "RJCT",
    "PDNG",
]
_FLAG = re.compile(
    rf"(?:is |date )?(?:{'|'.join(NEVER_PAID).lower()})|(?:cancel+ed|cancellation|void(?:ed)?|deleted) (?:at|on|date)"
    r"|decline (?:reason|code)"
)
_OF_NO_SALE = re.compile(r"(?:is )?(?:deleted|test(?: mode| order| payment| transaction)?|sandbox)")
_OF_A_SALE = re.compile(r"(?:is )?(?:success(?:ful)?|succeeded|live ?mode)")
_OF_A_REFUND = re.compile(r"(?:is )?(?:fully )?refund(?:ed)?|is return")
IS_YES = rf"(?i)^(?:{'|'.join(YES)})(?:\.0+)?$"
REFUNDED = (
    r"(?i)^(?:(?:fully|payment|order|wc)[ -])?(?:refund(?:ed)?|reversed|charged?[ _]?back"
    r"|(?:r[üu]ck)?erstattet|rembours[ée]e?|reembolsad[oa]|estornad[oa]|已全额退款|退款成功)$"
)
MAY_HAVE_FAILED = rf"(?i)(?:^|[ _/(-])(?:{FAILED}|void|denied|reject|rever[st]|abandon|error)"
VOID = "(?i)^(?:void(?:ed)?|cancel+ed)$"
NOT_ACTUAL = "(?i)^(?:budget|forecast|quot(?:e|ation)|estimate|pro[ -]?forma(?: invoice)?)$"
_UNSETTLED = rf"(?i)^(?:{FAILED}|void|den[iy]|pending|rever[st]|refunded|abandon|error|draft|unpaid|open$|vorgemerkt)"
_BOOKED_OR_NOT = r"(?i)^(?:pending|posted|cleared|(?:umsatz )?(?:gebucht|vorgemerkt))$"
_OF_PAYMENT = (
    r"pay(?:ment)?|financial|billing|charge|sale|booking|entry|txn|transfer|current|code|of|d[aeiou]|l[ae]|pago|pagamento|paiement"
    r"|donation|contribution|gift|expense|purchase|reservation|trip|pembayaran|zahlung|opera\w+|transa\w+"
)


def status_columns(columns: Sequence[Examined]) -> list[Examined]:
    """Those of the payment. A State may be part of an address, and a Result that of a test, so their values tell."""
    return [
        column
        for column in columns
        if column.kind in ("text", "empty")
        and is_status_of_payment(column.name)
        and not ("result" in words_of(column.name) and column.text.str.contains("(?i)^(?:pass|ok)").any())
        and ("status" in words_of(column.name) or column.text.str.contains(f"{_SETTLED}|{_UNSETTLED}").any())
    ] or [c for c in columns if c.kind == "text" and c.text.str.contains(_BOOKED_OR_NOT).all()]


def is_status_of_payment(name: str) -> bool:
    """A paid order's `Fulfillment status` may well be pending, and its `Dispute status` declined."""
    others = (word for word in words_of(name) if not is_about(word, Topic.STATUS, Topic.DOCUMENT))
    return is_about(name, Topic.STATUS) and all(re.fullmatch(_OF_PAYMENT, word) for word in others)


def may_be_of_payment(status: Examined, columns: Sequence[Examined]) -> bool:
    """A `Payout status` of Paid and Failed may be the record's own, if it has no other."""
    is_a_status = is_about(status.name, Topic.STATUS) and not is_about(status.name, Topic.DELIVERY)
    return (
        is_a_status and bool(status.text.str.contains("(?i)^(?:paid|settled)$").any()) and not status_columns(columns)
    )


def is_flag(name: str) -> bool:
    """As `Voided` and `Cancelled at` are."""
    return bool(_FLAG.fullmatch(" ".join(words_of(name))))


def marks_of_no_sale(column: Examined, has_money: bool) -> Sequence[str]:
    """For a column of yes and no, such as `Voided` or `Success`, the answer that a row has if it never happened."""
    name = " ".join(words_of(column.name))
    if not is_yes_or_no(column):
        return ()
    if is_flag(column.name):
        return YES
    marks = YES if _OF_NO_SALE.fullmatch(name) else NO if _OF_A_SALE.fullmatch(name) else ()
    if {text.lower() for text in column.some_texts} - {"true", "false", "1", "0"}:
        return ()  # A driving school types Yes under `Test`.
    # An export from a service's test mode has no other rows.
    return marks if has_money and not column.text.str.to_lowercase().is_in(marks).fill_null(False).all() else ()


def refund_marks(columns: Sequence[Examined]) -> Iterator[tuple[Examined, str]]:
    """The columns that can mark a refund, each with a pattern. None, if refunds have an amount of their own."""
    flags = [c for c in columns if _OF_A_REFUND.fullmatch(" ".join(words_of(c.name))) and is_yes_or_no(c)]
    amounts = (c for c in columns if c not in flags and (c.is_number or awaits_amounts(c)) and not is_code(c))
    if not any(re.search(r"(?i)(?<!partial )refund|erstatt|rembours|reembols", amount.name) for amount in amounts):
        yield from ((flag, IS_YES) for flag in flags)
        yield from ((status, REFUNDED) for status in status_columns(columns))


def is_yes_or_no(column: Examined) -> bool:
    """Ones and noughts need a name that says so, since a day's `Cancelled` may as well be a count."""
    name = " ".join(words_of(column.name))
    if column.is_number and not (name.startswith("is ") or column.name.endswith("?") or _OF_NO_SALE.fullmatch(name)):
        return False
    return bool(column.some_texts) and {text.lower() for text in column.some_texts} <= {*YES, *NO}


def is_kind_of_record(name: str) -> bool:
    """Unlike a `Room type`, which may be Budget."""
    words = [word for word in words_of(name) if word != "document" and not is_about(word, Topic.DOCUMENT)]
    return words in (["type"], ["kind"], ["scenario"])


def unsettled_column(columns: Sequence[Examined]) -> tuple[Examined, list[str]] | None:
    """A status column with values such as Failed or Pending, and those values."""
    for column in columns:
        if column.kind == "text" and is_about(column.name, Topic.STATUS) and not is_about(column.name, Topic.DELIVERY):
            values = column.text.drop_nulls().unique().sort()
            if unsettled := values.filter(values.str.contains(_UNSETTLED)).to_list():
                return column, unsettled
    return None
