"""The engine's facts in an owner's words."""

import re
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from pipeline_assets.decisions.questions import PROOF
from pipeline_assets.declarations.columns import Column, Day, Number, Time
from pipeline_assets.formatting import as_figure
from pipeline_assets.report.health.wording import by_reader
from pipeline_assets.service.sending.fates import Fate
from pipeline_assets.storage.ledger import Proof
from pipeline_assets.wording import counted

ASK_THE_ANALYST = "Ask whoever looks after these books."
_STEPS = {"Reading": "Reading the files", "Staging": "Checking the rows", "Merging": "Comparing the files"}
_STEPS |= {"Waiting": "Waiting for other work to end", "Starting": "Starting"}
_PROOFS = {
    Proof.PROVED: "It adds up to its own totals.",
    Proof.UNPROVED: "Nothing proves that it is whole.",
    Proof.ACCEPTED: "It doesn't add up, and was accepted.",
    Proof.CONTRADICTED: "It doesn't add up.",
}
_ANSWERS = {
    "replace": "It replaces the other file",
    "replace-days": "It replaces the other file's rows of its days",
    "merge": "Rows that both files have count once, and the rest stay",
    "add": "All its rows are new",
    "older": "It is the older file",
    "accept": "It counts as it is",
    "flip": "Its signs are the wrong way round",
    "count": "Rows that are struck through count",
    "leave-out": "Rows that are struck through are left out",
    "by-balance": "What moves no balance is left out",
}


def plain(message: str | None, otherwise: str = "") -> str:
    """Without what only an analyst can act on."""
    message = re.sub(r"\b(same|each) key\b", r"\1 number", message or "")
    return by_reader(re.sub(r"(?<=[a-z0-9])=(?=\S)", " is ", message)).for_owner or otherwise


def mistake(message: str) -> str:
    """Why something that an owner typed was refused."""
    told = by_reader(message := re.sub(r"(?<=[a-z0-9])=(?=\S)", " ", message))
    return f"{plain(message)} {ASK_THE_ANALYST * bool(told.for_analyst)}".strip()


def step(text: str) -> str:
    return _STEPS.get(text.partition(" ")[0], "Working out the figures")


def file_name(source_file: str, folder: str = "") -> str:
    """Without the business's folder, and without a sender's own."""
    return source_file.partition("/")[2].removeprefix(f"{folder}/") if folder else source_file.partition("/")[2]


def label(name: str) -> str:
    return name.replace("_", " ").replace("-", " ").capitalize()


def field_label(column: Column) -> str:
    return label(column.name.removesuffix(f"_{column.unit.lower().replace('%', 'pct')}")) + (
        f", {column.unit}" if column.unit else ""
    )


def field_hint(column: Column) -> str:
    kinds = {Time: "Like 2025-03-14 08:30", Day: "Like 2025-03-14", Number: "Like 1234.50"}
    return next((hint for kind, hint in kinds.items() if isinstance(column, kind)), "")


def answer(text: str) -> str:
    first, comma, rest = text.partition(",")
    return _ANSWERS.get(first, label(first)) + comma + rest


def figure(value: Decimal | None, name: str) -> str:
    text = "nothing" if value is None else as_figure(round(value, 4))
    return text.removesuffix(".00") if name.endswith("_count") else text


def moment(at: datetime | str | None, zone: str = "") -> str:
    if isinstance(at, str):
        at = datetime.fromisoformat(at).astimezone(ZoneInfo(zone)) if at else None
    return f"{at.day} {at:%b %Y, %H:%M}" if at else ""


def verdict(fate: Fate, for_owner: bool) -> tuple[str, str]:
    """A few words, and then the rest. A sender hears nothing of anyone else's files."""
    match fate.status:
        case "loaded":
            rejected = f", {fate.rejected:,} rejected" if fate.rejected else ""
            proof = _PROOFS[Proof(fate.proof or Proof.UNPROVED)]
            return f"{counted(fate.rows_read, 'row')} read{rejected}", f"{proof} {plain(fate.message)}".strip()
        case "held":
            is_its_own = for_owner or (fate.question and fate.question.kind == PROOF)
            why = plain(fate.message) if is_its_own else "The owner has to say how it counts."
            return "Waits for your answer" if for_owner else "Waits for the owner", why
        case "refused":
            return "Could not be read", mistake(fate.message)
        case "duplicate":
            return "Sent before", plain(
                fate.message
            ) if for_owner else "The same file is here already, and counts once."
        case "forgotten":
            return "Taken back", "It is in no total."
        case "discarded":
            return "Set aside", "It could not be counted, and has been mended or removed since."
    return "Received", "It is kept safe, and has not been counted yet."
