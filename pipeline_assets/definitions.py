"""Dagster's entry: the businesses of the home in `PIPELINE_HOME`, or else of the current folder."""

from pipeline_assets.home import Home
from pipeline_assets.orchestration.definitions import definitions_of

defs = definitions_of(Home.from_environment())
