"""Finding a text inside other text, in any case and spacing, when only its hash is known."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from pipeline_assets.ingest.pii.mask_key import MaskKey
from pipeline_assets.names import name_key
from pipeline_assets.storage.erasures import Erasure, Erasures

NAME_WITHHELD = "[name withheld]"

# A match starts and ends between tokens, so Ana is not found in Banana. Scripts with no spaces go letter by letter.
_TOKEN = re.compile(r"[A-Za-z\u00c0-\u024f\u0300-\u052f\u1e00-\u1eff]+|\d+|\S")
_LONGEST_NAME = 48


@dataclass(frozen=True)
class Redactor:
    digest: Callable[[str], str]
    placeholders: Mapping[str, str]
    """For the digest of each text's `name_key`."""
    lengths: Collection[int]
    letters: int = 0
    """The fewest that a text must have to hold a match."""
    digits: int = 0
    sought: Collection[str] = ()
    """The texts themselves, while `erase` still knows them. They only speed up the search."""

    def __bool__(self) -> bool:
        return bool(self.placeholders)

    def __call__(self, text: str) -> str:
        if not self:
            return text
        tokens, pieces, done = [found.span() for found in _TOKEN.finditer(text)], [], 0
        for first, (start, _) in enumerate(tokens):
            if start >= done and (
                match := self._longest_match(text, start, tokens[first : first + 2 * max(self.lengths)])
            ):
                pieces += [text[done:start], match[1]]
                done = match[0]
        return "".join([*pieces, text[done:]])

    def _longest_match(self, text: str, start: int, tokens: list[tuple[int, int]]) -> tuple[int, str] | None:
        match, longest = None, max(self.lengths)
        for _, end in tokens:
            if sum(map(str.isalnum, written := name_key(text[start:end]))) > longest:
                break
            for key in sorted(_spellings(written)):
                if len(key) in self.lengths and (placeholder := self.placeholders.get(self.digest(key))):
                    match = end, placeholder
        return match


def _spellings(key: str) -> set[str]:
    """What else a text may stand for: `rui_tembe`, as in a file's name, and `Tembe, Rui` are both Rui Tembe."""
    if key.isalnum() or not (key[:1].isalpha() and key[-1:].isalpha()):
        return {key}
    last, _, first = key.partition(",")
    return {key, re.sub("[-_.]", "", key), first + last}


def erasure_of(value: str, erasures: Erasures) -> Erasure:
    key = name_key(value)
    # Folding can turn one letter into two, as with ß, so the count is a lower bound.
    letters = sum(map(str.isalpha, key)) // 2
    return Erasure("value", erasures.digest(key), len(key), letters, sum(map(str.isdecimal, key)))


def erased_values(erasures: Erasures) -> Redactor:
    """Each value has its own placeholder, so that two erased people stay two."""
    values = [entry for entry in erasures.entries if entry.kind == "value"]
    return Redactor(
        erasures.digest,
        {entry.digest: f"[erased {number}]" for number, entry in enumerate(values, 1)},
        {entry.length for entry in values},
        min((entry.letters for entry in values), default=0),
        min((entry.digits for entry in values), default=0),
    )


def known_names(key: MaskKey, people: Collection[str]) -> Redactor:
    return Redactor(key.mask, dict.fromkeys(people, NAME_WITHHELD), range(3, _LONGEST_NAME + 1), letters=3)
