from pipeline_assets.runner.alerts import alert
from pipeline_assets_tests.listener import listening
from pipeline_assets_tests.site import MILL, delivery


def test_the_owner_hears_of_each_problem_once(site):
    site.drop("mill/mill1/a.csv", MILL + delivery(1, kg="x"))
    with listening() as (address, alerts):
        site.write("pipeline.toml", f'[alerts]\nurls = ["{address}"]\n')
        for _ in range(2):
            site.call("pipeline", "run", "--no-reports")
        site.drop("mill/mill1/b.csv", "")
        site.call("pipeline", "run", "--no-reports", status=1)
        site.write("pipeline.toml", f'[alerts]\nurls = ["{address}"]\n[running]\nwait_seconds = 0\n')
        site.business = "mill"
        with site.connect():
            site.call("pipeline", "run", status=1)
    assert ["1 record rejected" in alerts[0], "b.csv is refused" in alerts[1], "still open" in alerts[2]] == [True] * 3
    assert len(alerts) == 3 and "rejected" not in alerts[1]


def test_an_alert_that_was_not_delivered_is_sent_again_and_so_is_a_problem_that_returns(site):
    complaints, heard = [], []
    for status, problems in [(500, ["wet"]), (200, ["wet"]), (200, ["wet"]), (200, []), (200, ["wet"])]:
        with listening(status) as (address, alerts):
            site.write("pipeline.toml", f'[alerts]\nurls = ["{address}"]\n')
            alert(site.context("mill"), {"table": problems}, complaints.append)
        heard.append(bool(alerts))
    assert heard == [True, True, False, False, True] and len(complaints) == 1
