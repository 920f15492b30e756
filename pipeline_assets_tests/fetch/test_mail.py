"""A mailbox, on a real IMAP server."""

from uuid import uuid4

import pytest

from pipeline_assets.fetch.protocols import mail as protocol
from pipeline_assets_tests.fetch.servers import PASSED, PASSWORD, Pymap, mail
from pipeline_assets_tests.fetch.shop import OFX, day

pytestmark = pytest.mark.sources
BUZI = "buzi@example.org"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Pymap(tmp_path_factory.mktemp("imap")) as server:
        yield server


class Box:
    def __init__(self, server, shop):
        self.server, self.shop, self.name = server, shop, f"Books{uuid4().hex[:8]}"

    def deliver(self, *messages):
        self.server.deliver(self.name, messages)

    def use(self, settings=f'senders = ["{BUZI}"]'):
        self.shop.source(f"{self.server.url}/{self.name}", self.server.settings + settings)


@pytest.fixture
def box(server, shop, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
    (box := Box(server, shop)).use()
    return box


def test_each_sender_s_tables_land_in_order_and_no_mail_is_marked(shop, box, downloads):
    box.use(f'senders = ["{BUZI}", "*@north.example.org"]')
    box.deliver(
        mail(2, {"today.csv": day(2), "logo.png": b"\x89PNG"}),
        mail(1, {"today.csv": day(1)}, "Buzi <BUZI@example.org>"),
        mail(3, [("../../Lúcia.csv", day(3)), ("lúcia.csv", day(4))], "ana@north.example.org"),
    )
    theirs = ["ana@north.example.org/Lúcia.csv", "ana@north.example.org/lúcia (2).csv"]
    assert shop.fetch() == [f"{BUZI}/today.csv"] * 2 + theirs
    assert (shop.fetch(), downloads.count, shop.total()) == ([], 4, (4, 4))
    said = shop.site.ask("trace", "shop", "stg_sales", "--where", "day(date) = 2")
    assert f"From mail from {BUZI} of 2025-03-13 02:00 UTC, as today.csv, received" in said and "version 2" in said
    with box.server.client() as client:
        client.select(box.name, readonly=True)
        assert client.search(None, "UNSEEN")[1] == [b"1 2 3"]


def test_mail_that_is_passed_over_is_listed_and_a_sender_s_own_is_warned_of(shop, box, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_MESSAGE_BYTES", 1_000_000)
    box.deliver(
        mail(1, {"a.csv": day(1)}, "rui.tembe@example.com"),
        mail(2, {"logo.png": "x"}),
        mail(3, {"b.csv": day(3)}, results=["mx.example.net; dmarc=fail header.from=example.org", PASSED]),
        mail(4, {"c.csv": day(4)}, results=[]),
        mail(5, {"d.csv": "x" * 1_000_000}),
    )
    assert shop.fetch() == [] and len(shop.fetched.passed_over) == 2
    assert shop.fetch() == [] == shop.fetched.passed_over
    said = shop.site.ask("status", "shop")
    assert "rui.tembe@example.com of 2025-03-13 01:00 UTC, who is not among" in said and "no table attached" in said
    assert said.count("It may be forged") == 2 and "over the limit of 1 MB" in said
    box.use(f'senders = ["{BUZI}"]\nverify_senders = false\nattachments = "C*"')
    assert shop.fetch() == [f"{BUZI}/c.csv"] and shop.total() == (1, 1)
    shop.books.erase(values="Rui Tembe")
    box.deliver(mail(6, {}, "rui.tembe@example.com"))
    shop.fetch()
    assert [path for path in shop.folder.glob(".*") if b"tembe" in path.read_bytes()] == []


def test_a_restart_in_the_middle_with_new_numbers_neither_loses_nor_repeats_a_version(shop, box, downloads):
    messages = [mail(number, {"today.csv": day(number)}) for number in range(1, 6)]

    def restart():
        box.server.restart()
        box.deliver(mail(0, {}), *reversed(messages))

    box.deliver(*messages)
    downloads.at[3] = restart
    assert shop.fetch() == [f"{BUZI}/today.csv"] * 5 and "Trying again" in shop.said[0]
    assert shop.total() == (5, 5) and shop.site.column("select source_version from raw_sales order by date") == [
        1,
        2,
        3,
        4,
        5,
    ]


def test_an_old_message_that_is_moved_in_does_not_become_the_latest_version(shop, box):
    box.deliver(mail(5, {"march.csv": day(1, amount=20)}))
    shop.fetch()
    box.deliver(mail(1, {"march.csv": day(1, amount=2)}))
    assert shop.fetch() == [f"{BUZI}/march 2025-03-13 0100.csv"]
    assert shop.files()[f"{BUZI}/march.csv"] == day(1, amount=20)


def test_a_message_that_is_cut_off_or_malformed_holds_up_no_other(shop, box):
    cut, malformed = (mail(number, {"a.csv": day(number) * 9}).as_bytes() for number in (1, 2))
    box.deliver(mail(3, {"b.csv": day(3)}))
    with box.server.client() as client:
        for text in (cut[:-150], malformed.replace(b'"a.csv"', b'"=?utf-8?b?a?="')):
            client.append(box.name, None, 1741824000, text)
    assert shop.fetch() == [f"{BUZI}/b.csv"]
    assert [text.split(". ")[1] for text in shop.fetched.source.withheld] == ["It is cut off", "It is malformed"]


def test_a_statement_is_known_by_its_content_and_a_pdf_counts_only_by_itself(shop, box):
    beside = {"export.dat": OFX, "letter.pdf": "%PDF-1", "ATT00001.txt": "Sent from a phone", "card.xml": "<card/>"}
    box.deliver(mail(1, beside), mail(2, {"march.pdf": "%PDF-2", "logo.png": b"\x89PNG\xff"}))
    assert shop.fetch() == [f"{BUZI}/export.dat", f"{BUZI}/march.pdf"]


def test_a_text_file_does_not_stand_in_for_a_pdf(shop, box):
    box.deliver(mail(1, {"disclaimer.txt": "For the addressee alone.", "march.pdf": "%PDF-2"}))
    assert f"{BUZI}/march.pdf" in shop.fetch()


def test_more_messages_than_a_page_are_all_listed(shop, box, monkeypatch):
    monkeypatch.setattr(protocol, "_PAGE", 4)
    box.deliver(*(mail(number, {f"{number}.csv": day(number)}) for number in range(1, 10)))
    assert len(shop.fetch()) == 9


def test_a_wrong_folder_password_or_certificate_is_named(shop, box, monkeypatch):
    assert f"no folder {box.name}" in shop.failure()
    monkeypatch.setenv("TILL_PASSWORD", f"{PASSWORD}!")
    assert "did not let till in" in shop.failure()
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate is not trusted" in shop.failure() and shop.said == []
