"""The shares of a file's records by which the merge tells a plain case from one to ask about."""


def is_most(part: int, whole: int) -> bool:
    return 2 * part > whole


def is_under_half(part: int, whole: int) -> bool:
    return 2 * part < whole


def is_few(part: int, whole: int) -> bool:
    """A fifth at most."""
    return 5 * part <= whole
