import math

from pipeline_assets.businesses.textile.sample import HUMIDITY_LOG_ODDS_PER_POINT
from pipeline_assets.businesses.wind.sample import BLADE_GAIN
from pipeline_assets.engine.project import Project
from pipeline_assets.service.dictionary import dictionary_pages
from pipeline_assets_tests.site import REPOSITORY

COMMITTED = REPOSITORY / "materials"


def test_the_committed_samples_are_what_the_generator_writes(samples):
    written = {
        path.relative_to(samples.home.materials): path.read_bytes() for path in samples.home.materials.rglob("*.*")
    }
    assert [name for name, content in written.items() if (COMMITTED / name).read_bytes() != content] == []
    assert sum(map(len, written.values())) < 6_000_000


def test_the_committed_dictionary_is_current_and_describes_every_column(samples):
    for name, text in dictionary_pages(Project(samples.home).contexts()).items():
        assert (COMMITTED / name).read_text(encoding="utf-8") == text, "Run `make docs`."
        assert [line for line in text.splitlines() if line.endswith("|  |")] == []


def test_the_sheets_that_have_totals_are_proved(samples):
    samples.business = "honey"
    proved = samples.column("select parse_filename(source_file) from raw_files where proof = 'proved' order by 1")
    assert proved == ["dondo-q3.csv", "dondo-q4.csv"]


def test_the_planted_blade_gain_is_recovered_and_no_other(samples):
    samples.business = "wind"
    [(turbine, low, high)] = samples.rows(
        "select turbine_id, ci_low_pct, ci_high_pct from fct_upgrade_impact where verdict = 'improved'"
    )
    assert turbine == "DK01-T02" and low < 100 * BLADE_GAIN < high


def test_the_planted_humidity_effect_and_operators_are_recovered(samples):
    samples.business = "textile"
    [(low, high)] = samples.rows("select ci_low, ci_high from fct_quality_drivers where factor = 'humidity'")
    assert low < math.exp(10 * HUMIDITY_LOG_ODDS_PER_POINT) < high
    better = (
        "select level from fct_quality_drivers where factor = 'operator_id' and verdict = 'fewer failures' order by 1"
    )
    assert samples.column(better) == ["OP-001", "OP-003"]
    assert 0.08 < samples.value("select sum(failed_count) / sum(batch_count) from fct_daily_quality") < 0.12
