"""Phrases that messages share."""

import shlex
from collections.abc import Iterable


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 8, last: str = "and") -> str:
    """'a, b and c', cut short after `most` names."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def shell_argument(text: str) -> str:
    """Quoted for a shell, in the double quotes that Windows reads too where they are safe."""
    return shlex.quote(text) if set(text) & set('"$`\\!') else f'"{text}"'


def forget_command(source_file: str, version: int) -> str:
    return f"pipeline forget {shell_argument(source_file)} --version {version}"
