"""The kinds of question that the merge asks. An answer is stored with its kind, so the values never change."""

from enum import StrEnum


class VersionDoubt(StrEnum):
    """About a file and its earlier version."""

    LACKS_RECORDS = "version"
    CHANGES_RECORDS = "changed version"
    """Merging the two would count a changed record twice."""
    STARTS_LATER = "window"
    HAS_OTHER_DATES = "dates"
    IS_EDITED_TWICE = "two edits"


class OverlapDoubt(StrEnum):
    """About two files."""

    REPEATS_RECORDS = "overlap"
    CHANGES_RECORDS = "changed overlap"
    """Merging the two would count a changed record twice."""
    WRONG_KEY = "key"
    NO_ORDER = "order"
    LACKS_IN_PERIOD = "period"
    OTHER_ACCOUNT = "account"
    """Most of the rows that a download would replace have no pair in it."""
    LACKS_RECORDS = "deletion"
