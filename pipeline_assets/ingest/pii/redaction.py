"""Finding a text inside other text, in any case and spacing, when only its hash is known."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate

from pipeline_assets.ingest.pii.mask_key import MaskKey
from pipeline_assets.months import MONTH
from pipeline_assets.names import folded
from pipeline_assets.storage.erasures import Erasure, Erasures

NAME_WITHHELD = "[name withheld]"

# A match starts and ends between tokens, so Ana is not found in Banana. Scripts with no spaces go letter by letter.
_TOKEN = re.compile(r"[A-Za-z\u00c0-\u024f\u0300-\u052f\u1e00-\u1eff]+|\d+|\S")
_LONGEST_NAME = 48
# Of CSV and JSON. JSON writes a letter beyond U+FFFF as a pair.
_ESCAPE = re.compile(r'(?i:\\ud[89ab][0-9a-f]{2})?\\u[0-9a-fA-F]{4}|\\[nrt]|\\\W|""')
_MOST_ESCAPINGS = 3
_PHONE = re.compile(r"[+(]{0,2}\d[-./()\d]{5,}\d")
_SHORTEST_PHONE_NUMBER, _LONGEST_WITHOUT_A_CODE = 7, 10
_BEFORE_A_PHONE_NUMBER = len("002580")
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_APOSTROPHES = "'\u2019\u2018\u02bc`\u00b4"
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("\u2010\u2011\u2013\u2014", "-")
)


@dataclass(frozen=True)
class Redactor:
    digest: Callable[[str], str]
    placeholders: Mapping[str, str]
    """For the digest of each text's `folded`."""
    lengths: Collection[int]
    letters: int = 0
    """The fewest that a text must have to hold a match."""
    digits: int = 0
    sought: Collection[str] = ()
    """The texts themselves, while `erase` still knows them. They only speed up the search."""
    label: Callable[[str], str] | None = None
    """Makes the placeholder from the text that it replaces."""

    def __bool__(self) -> bool:
        return bool(self.placeholders)

    def __call__(self, text: str) -> str:
        if not self:
            return text
        pieces, done = [], 0
        for start, end, placeholder in sorted(self._matches(text), key=lambda match: (match[0], -match[1])):
            if end > done:
                pieces += [text[done:start], self.label(text[start:end]) if self.label else placeholder]
                done = end
        return "".join([*pieces, text[done:]])

    def _matches(self, text: str, escapings: int = 0) -> Iterator[tuple[int, int, str]]:
        """Each one's start, end and placeholder: in the text as it is written, and as it reads without its escapes."""
        tokens, done = [found.span() for found in _TOKEN.finditer(text)], 0
        for first, (start, _) in enumerate(tokens):
            if start >= done and (
                match := self._longest_match(text, start, tokens[first : first + 2 * max(self.lengths)])
            ):
                yield start, *match
                done = match[0]
        if escapings < _MOST_ESCAPINGS and _ESCAPE.search(text):
            plain, places = _unescaped(text)
            for start, end, placeholder in self._matches(plain, escapings + 1):
                yield places[start], places[end], placeholder

    def _longest_match(self, text: str, start: int, tokens: list[tuple[int, int]]) -> tuple[int, str] | None:
        match, longest = None, max(self.lengths)
        for _, end in tokens:
            if sum(map(str.isalnum, written := folded(text[start:end]))) > longest + _BEFORE_A_PHONE_NUMBER:
                break
            keys = _spellings(written) | phone_numbers(written)
            if not written.isascii() or "'" in written or "`" in written:
                # Known names are hashed as they were typed, with either apostrophe.
                plain = _plain_key(text[start:end])
                keys |= _spellings(plain) | _spellings(plain.replace("'", "\u2019"))
            for key in sorted(keys):
                if len(key) in self.lengths and (placeholder := self.placeholders.get(self.digest(key))):
                    match = end, placeholder
        return match


def _unescaped(text: str) -> tuple[str, list[int]]:
    """With the place in `text` of each of its characters, and of its end."""
    pieces, done = [], 0
    places: list[int] = []
    for found in _ESCAPE.finditer(text):
        meant = json.loads(f'"{found[0].lower()}"') if found[0][1].isalpha() else found[0][1]
        meant = meant.encode(errors="replace").decode()  # Half of a pair can't be hashed.
        pieces += [text[done : found.start()], meant]
        places += [*range(done, found.start()), *[found.start()] * len(meant)]
        done = found.end()
    return "".join([*pieces, text[done:]]), [*places, *range(done, len(text) + 1)]


def _plain_key(text: str) -> str:
    """Phones and word processors curl the quotes that people type."""
    return folded(text.translate(_PLAIN_MARKS))


def with_each_apostrophe(value: str) -> set[str]:
    return {value, *(value.translate(_PLAIN_MARKS).replace("'", mark) for mark in _APOSTROPHES)}


def _spellings(key: str) -> set[str]:
    """What else a text may stand for: `rui_tembe`, as in a file's name, and `Tembe, Rui` are both Rui Tembe."""
    if key.isalnum() or not (key[:1].isalpha() and key[-1:].isalpha()):
        return {key}
    last, _, first = key.partition(",")
    return {key, re.sub("[-_.]", "", key), first + last}


def phone_numbers(key: str) -> set[str]:
    """What a phone number may be without its country code, which has one to three digits, and its leading zero."""
    if not _PHONE.fullmatch(key):
        return set()
    digits = re.sub(r"\D", "", key)
    has_code = "+" in key or digits.startswith("00") or len(digits.lstrip("0")) > _LONGEST_WITHOUT_A_CODE
    numbers = {digits.lstrip("0")[code:].lstrip("0") for code in range(4 if has_code else 1)}
    return {number for number in numbers if len(number) >= _SHORTEST_PHONE_NUMBER}


def erasures_of(value: str, erasures: Erasures) -> list[Erasure]:
    """Its own, and then one for each other form of it."""
    key = _plain_key(value)
    # Folding can turn one letter into two, as with ß, so the count is a lower bound.
    letters = sum(map(str.isalpha, key)) // 2
    forms = (Erasure("form", erasures.digest(form), len(form), 0, len(form)) for form in sorted(phone_numbers(key)))
    return [Erasure("value", erasures.digest(key), len(key), letters, sum(map(str.isdecimal, key))), *forms]


def has_placeholder(text: str) -> bool:
    return bool(re.search(r"\[erased \d+\]", text))


def erased_values(erasures: Erasures) -> Redactor:
    """Each value has its own placeholder, so that two erased people stay two."""
    values = [entry for entry in erasures.entries if entry.kind in ("value", "form")]
    numbers = accumulate(int(entry.kind == "value") for entry in values)
    return Redactor(
        erasures.digest,
        {entry.digest: f"[erased {number}]" for number, entry in reversed([*zip(numbers, values, strict=True)])},
        {entry.length for entry in values},
        min((entry.letters for entry in values), default=0),
        min((entry.digits for entry in values), default=0),
    )


def known_names(key: MaskKey, people: Collection[str]) -> Redactor:
    return Redactor(key.mask, dict.fromkeys(people, NAME_WITHHELD), range(2, _LONGEST_NAME + 1), letters=2)


def names_in_paths(key: MaskKey, scrubbed: Collection[str]) -> Redactor:
    """`scrubbed` are the masks of masks. Each name gets letters of its own, as digits could read as a date."""

    def label(name: str) -> str:
        is_month = re.fullmatch(MONTH, name.lower())  # It dates the file, whoever is called Jan or April.
        return name if is_month else f"[name {key.mask(name)[:8].translate(_AS_LETTERS)}]"

    return replace(known_names(key, scrubbed), digest=lambda name: key.mask(key.mask(name)), label=label)
