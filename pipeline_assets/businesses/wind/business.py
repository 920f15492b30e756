"""A fleet of wind turbines, whose readings are tied to the parts that each turbine had at the time."""

from typing import Annotated

from pydantic import Field, StringConstraints

from pipeline_assets.api import Business, Settings, TimeZone

from .feeds import COMPONENT_CHANGES, MAINTENANCE, SCADA, TURBINES
from .loss_tables import LOSS_TABLES
from .tables import TABLES
from .upgrade_tables import UPGRADE_TABLES

FarmId = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True)]


class WindSettings(Settings):
    schedule_timezone: TimeZone | None = "Europe/Copenhagen"
    knots_farms: list[FarmId] = Field(
        default=["DE-01", "DE-02"], description="The farms that report wind speed in knots."
    )


business = Business(
    "Wind fleet",
    settings=WindSettings,
    feeds=[TURBINES, COMPONENT_CHANGES, MAINTENANCE, SCADA],
    tables=[*TABLES, *LOSS_TABLES, *UPGRADE_TABLES],
)
