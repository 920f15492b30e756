"""Failures that are shown to users as a sentence, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class PipelineError(Exception):
    """Something stands in the way of up-to-date tables."""

    exit_status = 1


class UsageError(PipelineError):
    """A command, setting or declaration is wrong."""

    exit_status = 2


def suggest(given: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right ones."""
    names = list(known)
    if close := get_close_matches(given, names, n=1, cutoff=0.75):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
