import pytest

from pipeline_assets.ingest.discovery import SourceFile
from pipeline_assets.service import unattended
from pipeline_assets_tests.listener import listening
from pipeline_assets_tests.orchestration.deployment import HEADER, TOTAL, Deployment, materialized, open_shop

RESTS, WAITS = "Nothing is stale.", "Nothing has changed since the last attempt. The next is in 60 minutes."
SQL = "businesses/shop/fct_total.sql"


@pytest.fixture
def shop(site):
    open_shop(site)
    deployment = Deployment(site, "shop")
    assert deployment.tick() == "succeeded"
    return deployment


@pytest.mark.long
def test_the_sensor_follows_sql_back_and_forth_and_a_forgotten_file(site, shop):
    for factor in (2, 1, 2):
        site.write(SQL, TOTAL.replace("sum", f"{factor} * sum"))
        assert (shop.tick(), site.value("from fct_total")) == ("succeeded", 5 * factor)
        assert f"{factor} * sum" in shop.latest("fct_total").metadata["sql"].value
    site.drop("shop/sales/b.csv", HEADER + "B,2025-03-02,1,0\n")
    assert shop.tick() == "succeeded"
    site.ask("forget", "shop/sales/b.csv")
    assert (shop.tick(), site.value("from fct_total"), shop.tick()) == ("succeeded", 10, RESTS)


@pytest.mark.long
def test_a_failure_is_tried_again_after_an_hour_or_a_change_and_its_assets_are_cleared(site, shop, monkeypatch):
    site.write(SQL, TOTAL.replace("sum", "summ"))
    assert [shop.tick() for _ in range(3)] == ["failed", WAITS, WAITS]
    with monkeypatch.context() as patch:
        patch.setattr(unattended, "RETRY_SECONDS", 0)
        assert shop.tick() == "failed"
    assert not shop.run().success  # All assets, by hand. Each now shows as failed.
    assert [shop.tick() for _ in range(2)] == ["failed", WAITS]
    site.write(SQL, TOTAL)
    assert (shop.tick(), shop.tick()) == ("succeeded", RESTS)
    assert materialized(shop.runs[-1]) == materialized(shop.runs[0])


@pytest.mark.long
def test_a_refused_file_turns_runs_red_while_the_others_publish_and_alerts_once(site):
    with listening() as chat:
        open_shop(site, f'[alerts]\nurls = ["{chat.address}"]\n')
        shop, refused = Deployment(site, "shop"), site.drop("shop/sales/b.csv", "other,columns\n1,2\n")
        assert (shop.tick(), site.value("from fct_total"), shop.tick()) == ("failed", 5, RESTS)
        assert "fct_total" in materialized(shop.runs[-1]) and not shop.check("raw_sales", "files_readable").passed
        assert not shop.run(asset_selection=[shop.key("fct_total")]).success
        refused.unlink()
        assert shop.tick() == "succeeded" and shop.check("raw_sales", "files_readable").passed
    assert ["b.csv is refused" in message for message in chat.messages] == [True]


def test_a_file_that_is_being_copied_waits_but_holds_up_no_other_for_long(site, monkeypatch):
    open_shop(site)
    site.write("pipeline.toml", "[running]\nquiet_seconds = 20\n")
    site.drop("shop/sales/b.csv", HEADER + "B,2025-03-02,1,0\n")
    shop, ages = Deployment(site, "shop"), {"a.csv": 30, "b.csv": 1}
    monkeypatch.setattr(SourceFile, "age_seconds", property(lambda file: ages[file.path.name]))
    assert shop.tick() == "Waiting for shop/sales/b.csv, which may still be being copied."
    ages["a.csv"] = 60
    assert (shop.tick(), site.value("from fct_total")) == ("succeeded", 5)
    assert "b.csv" in shop.tick()


def test_a_table_that_is_not_loaded_yet_starts_no_endless_runs(site, shop):
    declaration = site.root / "businesses/shop/business.py"
    declaration.write_text(declaration.read_text().replace("tables=[", 'tables=[Table("fct_new", "New."), '))
    site.write("businesses/shop/fct_new.sql", "from fct_total")
    assert [shop.tick() for _ in range(2)][-1] == RESTS
