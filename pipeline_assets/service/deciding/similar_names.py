"""Names that may be two spellings of one. Each has a few signatures, and only those that share one are compared."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import combinations, product

from pipeline_assets.names import header_key, name_key

_SHORTEST_WITH_A_SLIP = 5
"""Ana and Ane are likelier two names than one."""


class Likeness(StrEnum):
    CASE = "they differ only in case or spacing"
    ACCENTS = "they differ only in accents or punctuation"
    ORDER = "they have the same words in another order"
    INITIALS = "one has an initial for a name of the other"
    SLIP = "they differ by one letter"


def similar_names(names: Sequence[str]) -> dict[tuple[str, str], Likeness]:
    """Each pair in their order, with its strongest likeness. A name in another case pairs with its first alone."""
    found: dict[tuple[int, int], Likeness] = {}
    firsts: dict[str, int] = {}
    for at, name in enumerate(names):
        if (first := firsts.setdefault(name_key(name), at)) != at:
            found[first, at] = Likeness.CASE
    words = {at: tuple(filter(None, map(header_key, re.split(r"[\s,.]+", names[at])))) for at in firsts.values()}
    words = {at: own for at, own in words.items() if own}
    letters = {at: "".join(own) for at, own in words.items()}
    for likeness, pairs in (
        (Likeness.ACCENTS, _sharing(letters.items())),
        (Likeness.ORDER, _sharing((at, " ".join(sorted(own))) for at, own in words.items())),
        (Likeness.INITIALS, _meeting(((at, " ".join(own)) for at, own in words.items()), _abbreviated(words))),
        (Likeness.SLIP, _sharing(_slips(letters, "?"))),
        (Likeness.SLIP, _meeting(letters.items(), [*_slips(letters, ""), *_swaps(letters)])),
    ):
        for pair in pairs:
            found.setdefault((min(pair), max(pair)), likeness)
    return {(names[one], names[other]): likeness for (one, other), likeness in found.items() if one != other}


Signed = Iterable[tuple[int, str]]


def _by_signature(signed: Signed) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for at, signature in signed:
        groups[signature].append(at)
    return groups


def _sharing(signed: Signed) -> Iterator[tuple[int, int]]:
    return (pair for group in _by_signature(signed).values() if len(group) > 1 for pair in combinations(group, 2))


def _meeting(names: Signed, variants: Signed) -> Iterator[tuple[int, int]]:
    groups = _by_signature(names)
    return (pair for at, variant in variants if variant in groups for pair in product(groups[variant], [at]))


def _abbreviated(words: dict[int, tuple[str, ...]]) -> Signed:
    """With an initial for any one word, or for all but the last."""
    for at, own in ((at, own) for at, own in words.items() if len(own) > 1):
        for short in [*([n] for n in range(len(own))), range(len(own) - 1)]:
            yield at, " ".join(word[0] if n in short and word.isalpha() else word for n, word in enumerate(own))


def _slips(letters: dict[int, str], mark: str) -> Signed:
    """With the mark for any one letter. Another digit is another farmer or shop, and no slip."""
    long = ((at, own) for at, own in letters.items() if len(own) >= _SHORTEST_WITH_A_SLIP)
    return (
        (at, own[:n] + mark + own[n + 1 :]) for at, own in long for n, letter in enumerate(own) if not letter.isdigit()
    )


def _swaps(letters: dict[int, str]) -> Signed:
    long = ((at, own) for at, own in letters.items() if len(own) >= _SHORTEST_WITH_A_SLIP)
    return (
        (at, own[:n] + own[n + 1] + own[n] + own[n + 2 :])
        for at, own in long
        for n in range(len(own) - 1)
        if own[n : n + 2].isalpha()
    )
