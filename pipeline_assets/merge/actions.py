"""What a file does to another. The owner's answers have these names, and are stored, so the values never change."""

from enum import StrEnum


class Action(StrEnum):
    REPLACE = "replace"
    REPLACE_DAYS = "replace-days"
    MERGE = "merge"
    ADD = "add"
    OLDER = "older"
    """The other file is the later one."""
    FIRST = "first"
    """It has no earlier version. This and the next two are no answers."""
    PATCH = "patch"
    PERIOD = "period"
    """It is left to the rule for downloads of periods."""
