"""Fixes and aliases from Dagster's launchpad."""

import re
from urllib.parse import unquote

import pytest
import yaml

from pipeline_assets_tests.orchestration.deployment import Deployment, values
from pipeline_assets_tests.site import HONEY


@pytest.mark.long
def test_a_rejected_row_links_to_the_form_that_fixes_it_and_a_name_can_be_merged(site):
    site.write("pipeline.toml", "[running]\nquiet_seconds = 0\n")
    site.drop("honey/harvest-data/a.csv", HONEY + "Ana,2024-03-15,4O,A,9\nAnna,2024-03-16,1,A,9\nAna,x,1,A,9\n")
    honey = Deployment(site, "honey")
    honey.tick()
    listed = values(honey.check("err_harvests", "no_open_errors"))["offending rows"]
    [link, _] = re.findall(r"/guess/fix_honey/\S+config=([^)]+)", listed)
    assert re.findall(r"\| (kept.*?) \|", listed) == ["kept", "kept, in no total"]
    fix, alias = (honey.definitions.resolve_job_def(f"{command}_honey") for command in ("fix", "alias"))
    assert not honey.run(fix, yaml.safe_load(unquote(link))).success
    assert not honey.run(fix, yaml.safe_load(unquote(link).replace("weight_kg", "beekeeper_name"))).success
    assert honey.run(fix, yaml.safe_load(unquote(link).replace("?", "40"))).success
    assert honey.run(alias, {"ops": {"rename_honey": {"config": {"name": "Anna", "other": "Ana"}}}}).success
    assert honey.tick() == "succeeded"
    assert site.rows("select beekeeper_name, sum(weight_kg) from fct_harvests group by 1") == [("Ana", 41)]
