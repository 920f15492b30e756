"""The engine's messages are written once, for the command line. A page shows them too, sorted by who can act."""

import re
from typing import NamedTuple

SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z`])")
_FOR_ANALYST = re.compile(
    r"`|\bpipeline[ .]|business\.py|metrics\.yml|\[\[|\w ?= ?\S|(?<!\S)--\w|\b(raw|stg|err|old|int|dim|fct)_\w"
    r"|(?<![\w/.-])(?i:keys?|grain|stag(ing|ed)|partitions?|layouts?|declare\w*|settings?)(?![\w/-]|\.\w)"
)


class Sorted(NamedTuple):
    for_owner: str
    for_analyst: str
    """What names a command, a setting or one of the warehouse's own terms."""


def by_reader(message: str) -> Sorted:
    """A sentence that starts plainly and goes on with a remedy, after a colon, gives its start to the owner."""
    plain, technical = [], []
    for sentence in SENTENCE_END.split(message.strip()):
        if not _FOR_ANALYST.search(sentence):
            plain.append(sentence)
            continue
        technical.append(sentence)
        if not _FOR_ANALYST.search(start := sentence.partition(": ")[0]):
            plain.append(f"{start}.")
    return Sorted(" ".join(plain), " ".join(technical))
