"""Short, repeatable names for states of things, to tell later whether they changed."""

from hashlib import sha256


def fingerprint(*parts: object) -> str:
    """Parts must have a repr that is the same in every process: no sets, no functions."""
    return sha256(repr(parts).encode("utf-8", "backslashreplace")).hexdigest()[:15]
