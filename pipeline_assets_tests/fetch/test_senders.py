"""A message counts only on the receiving server's own word."""

from email import message_from_string

import pytest

from pipeline_assets.fetch.protocols.senders import is_verified

MX = "mx.example.net; "


def verified(*results, sender="Buzi <buzi@example.org>"):
    headers = "".join(f"Authentication-Results: {result}\n" for result in results)
    return is_verified(message_from_string(f"{headers}From: {sender}\n\n"))


@pytest.mark.parametrize(
    "results",
    [
        [MX + "dmarc=pass (p=NONE) header.from=example.org"],
        [MX + "\n\tdkim=pass header.i=@mail.example.org header.s=a;\n\tspf=softfail smtp.mailfrom=a@example.com"],
        [MX + 'DKIM = Pass (2048-bit key; secure) header.d="Example.org"; dmarc=none'],
        [MX + "spf=pass (domain of a@b.example designates (it)) smtp.mailfrom=bounce=1@news.example.org"],
        ["spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=example.org; dkim=none;dmarc=bestguesspass action=none"],
        ["bimi.example.net; bimi=skipped", "dmarc.example.net 1; dmarc=pass header.from=example.org"],
    ],
)
def test_a_pass_for_the_sender_s_domain_counts(results):
    assert verified(*results)


@pytest.mark.parametrize(
    "results",
    [
        [],
        [MX + "dmarc=pass header.from=example.com"],
        [MX + "dkim=pass header.d=example.com; spf=pass smtp.mailfrom=example.org@example.com"],
        [MX + "dkim=pass header.d=notexample.org; dkim=pass header.d=org; dkim=pass"],
        [MX + "spf=pass smtp.helo=example.org"],
        [MX + "dkim=pass header.d=mail.example.org; dmarc=fail header.from=example.org"],
        [MX + "spf=fail (a; dmarc=pass header.from=example.org) smtp.mailfrom=example.com"],
        [MX + 'spf=pass smtp.mailfrom="a;dmarc=pass x@example.org "@example.com'],
        [MX + "arc=pass (dmarc=pass header.from=example.org)"],
        [MX + "spf=none", MX + "dmarc=pass header.from=example.org"],
        [MX + "none", MX + "dmarc=pass header.from=example.org"],
        [MX + "bimi=skipped", "mx.example.com; dmarc=pass header.from=example.org"],
    ],
)
def test_nothing_else_does(results):
    assert not verified(*results)


def test_only_the_address_in_from_is_its_sender():
    assert verified(MX + "dmarc=pass header.from=example.org", sender="Tembe, Rui <buzi@example.org>")
    for sender in ('"buzi@example.org" <rui@example.com>', "(" * 5000 + "buzi@example.org"):
        assert not verified(MX + "dmarc=pass header.from=example.org", sender=sender)


def test_two_senders_or_two_owners_under_one_suffix_do_not_pass():
    assert not verified(MX + "dmarc=pass", sender="buzi@example.org, rui@example.com")
    assert not verified(MX + "dmarc=pass", sender="buzi@example.org\nFrom: rui@example.com")
    assert not verified(MX + "dkim=pass header.d=other.co.uk", sender="buzi@example.co.uk")
