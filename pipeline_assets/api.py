"""All that a business needs in order to declare itself. The four that ship use nothing else.

`Page` and `Warehouse` are what a `report.py` and a computed table are handed.
"""

from pipeline_assets.declarations.business import Business
from pipeline_assets.declarations.checks import Check, Parity
from pipeline_assets.declarations.columns import (
    Boolean,
    Children,
    Choice,
    Code,
    Column,
    Day,
    Duration,
    Exact,
    Name,
    Note,
    Number,
    Person,
    Reference,
    Text,
    Time,
    TimeOfDay,
    Whole,
)
from pipeline_assets.declarations.feeds import Balance, Feed, Rule, Same
from pipeline_assets.declarations.settings import Settings, TimeZone
from pipeline_assets.declarations.tables import Computed, Daily, History, MetricTable, Table
from pipeline_assets.report.page import Page
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.wording import counted

__all__ = [
    "Balance", "Boolean", "Business", "Check", "Children", "Choice", "Code", "Column", "Computed", "Daily", "Day",
    "Duration", "Exact", "Feed", "History", "MetricTable", "Name", "Note", "Number", "Page", "Parity", "Person",
    "Reference", "Row", "Rule", "Same", "Settings", "Table", "Text", "Time", "TimeOfDay", "TimeZone", "Warehouse",
    "Whole", "counted",
]  # fmt: skip
