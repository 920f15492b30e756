"""Comparing names that people typed: of persons and of columns."""

import re
import unicodedata
from functools import lru_cache


def name_key(name: str) -> str:
    """A name without its case and spacing, exactly as SQL's macro of the same name gives it."""
    return "".join(letter.lower()[0] for letter in name if not letter.isspace() and letter != "\u200b")


def folded(name: str) -> str:
    """Looser than `name_key`, to find a person however they are written: ß is ss."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("\u200b", "").split())


def without_accents(text: str) -> str:
    """In lower case, and without the accents of Latin letters."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """A header without its case, spaces, punctuation and Latin accents."""
    letters = without_accents(header[:200])
    return "".join(letter for letter in letters if re.match("[LMN]|Sc", unicodedata.category(letter)))
