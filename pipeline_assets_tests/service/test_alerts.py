import json

from pipeline_assets.service.alerts import alert
from pipeline_assets_tests.listener import listening


def alerting(site, *services):
    site.write("pipeline.toml", f"[alerts]\nurls = {json.dumps([service.address for service in services])}\n")
    return site.context("mill")


def test_a_problem_is_sent_once_and_again_only_if_it_returns(site):
    with listening() as chat:
        context = alerting(site, chat)
        for problems in (["wet"], ["wet"], ["wet", "cold"], [], ["wet"]):
            alert(context, {"table": problems}, print)
    assert chat.messages == ["wet", "cold", "wet"]


def test_an_address_that_fails_is_tried_again_and_the_others_are_left_in_peace(site):
    complaints = []
    with listening() as chat, listening() as mail:
        context = alerting(site, chat, mail)
        for mail.is_up in (False, False, True, True):
            alert(context, {"table": ["wet"]}, complaints.append)
    assert (chat.messages, mail.messages, mail.requests) == (["wet"], ["wet"], 3)
    assert len(complaints) == 2 and "address 2" in complaints[0] and "127.0.0.1" not in complaints[0]
    assert site.holding("127.0.0.1", "wet") == ["pipeline.toml"]


def test_a_caller_that_comes_every_few_seconds_does_not_hammer_a_failing_address(site):
    with listening() as mail:
        context, mail.is_up = alerting(site, mail), False
        for _ in range(3):
            alert(context, {"automation": ["no key"]}, print, retry_seconds=600)
    assert mail.requests == 1


def test_a_long_alert_arrives_in_parts_that_the_service_takes(site):
    lines = [f"problem {number}: {'x' * 900}" for number in range(10)]
    with listening("mmost", "/token", limit=4000) as mattermost:
        alert(alerting(site, mattermost), {"table": lines}, print)
    assert len(mattermost.messages) == mattermost.requests > 1
    assert [line for line in lines if line not in "\n".join(mattermost.messages)] == []
