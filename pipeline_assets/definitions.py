"""Dagster's entry: the businesses of the home in `PIPELINE_HOME`, or else of the current folder."""

from pipeline_assets.home import Home
from pipeline_assets.orchestration.definitions import code_location

defs = code_location(Home.from_environment())
