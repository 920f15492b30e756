"""Each kind of folder, on its real server, keeps the same promises."""

import os
import random
import signal
import sys
import time
from contextlib import ExitStack
from threading import Timer
from uuid import uuid4

import paramiko
import pytest

from pipeline_assets.fetch.protocols import s3
from pipeline_assets_tests.fetch.servers import HOST, PASSWORD, USER, Moto, Rclone, Share
from pipeline_assets_tests.fetch.shop import HEADER, OFX, day

pytestmark = pytest.mark.sources
REMOTE = ["sftp", "webdavs", "http", "s3"]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    class Started(dict):
        def __missing__(self, kind):
            folder = tmp_path_factory.mktemp(kind)
            server = Share(folder) if kind == "file" else Moto(folder) if kind == "s3" else Rclone(folder, kind)
            return self.setdefault(kind, running.enter_context(server))

    with ExitStack() as running:
        yield Started()


class Remote:
    """A folder of the test's own on a server."""

    def __init__(self, server, shop):
        self.server, self.shop, self.folder = server, shop, f"in {uuid4().hex[:8]}"
        self.url = f"{server.url}/{self.folder.replace(' ', '%20')}"

    def put(self, name, content, age=1000):
        self.server.put(f"{self.folder}/{name}", content, age)

    def use(self, pattern="*.csv", settings="", **options):
        self.shop.source(f"{self.url}/{pattern}", self.server.settings + settings, **options)


@pytest.fixture(params=["file", *REMOTE])
def remote(request, servers, shop, monkeypatch):
    if authority := getattr(server := servers[request.param], "authority", None):
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    (remote := Remote(server, shop)).use()
    return remote


def only(*kinds):
    return pytest.mark.parametrize("remote", kinds, indirect=True)


def test_what_is_new_is_copied_once_and_the_source_is_left_as_it_is(shop, remote, downloads):
    names = ["day #1.csv", "50% & more?.CSV", "Lúcia [a+b].csv", "2025/march/a%20b.csv"]
    for number, name in enumerate(names, 1):
        remote.put(name, day(number))
    for name in ("notes.txt", "next.csv.part", ".hidden.csv", "~$open.csv"):
        remote.put(name, "no")
    remote.use("**/*.csv")
    before = remote.server.contents()
    assert sorted(shop.fetch()) == sorted(name.replace("?", "_") for name in names)
    assert (shop.fetch(), downloads.count, remote.server.contents()) == ([], 4, before)
    remote.put("day #1.csv", day(5), age=500)
    assert shop.fetch() == ["day #1.csv"] and shop.total() == (5, 5)
    [row] = shop.books.trace("stg_sales", where="day(date) = 1").rows
    assert row.sheets[0].origin.endswith(f"/{remote.folder}/day #1.csv") and row.sheets[0].received_at
    assert shop.site.holding(PASSWORD) == []


@only("file", "sftp", "webdavs", "s3")
def test_an_address_with_no_wildcard_is_one_file_or_a_folder_s_tables(shop, remote):
    for name, content in {"a.csv": day(1), "old/b.csv": day(2), "c.dat": OFX, "logo.png": "x", "empty.csv": ""}.items():
        remote.put(name, content)
    remote.use("a.csv")
    assert shop.fetch() == ["a.csv"]
    remote.use("")
    assert sorted(shop.fetch()) == ["c.dat", "old/b.csv"]
    assert sorted(shop.fetched.passed_over) == ["empty.csv, which is empty", "logo.png, which is no table"]
    remote.use("*.png")
    assert shop.fetch() == ["logo.png"]
    remote.use("b.csv")
    assert "no such file" in shop.failure() or "404" in shop.failure()


@only("sftp", "webdavs", "s3")
def test_a_listing_of_over_a_thousand_is_read_to_its_end(shop, remote):
    for number in range(1001):
        remote.put(f"{number:04}.log", "x")
    remote.put("last.csv", day(1))
    assert shop.fetch() == ["last.csv"]


@only(*REMOTE)
def test_a_server_that_restarts_during_a_download_costs_only_time(shop, remote, downloads):
    large = HEADER + "2025-03-02,Rye,1\n" * 700_000
    for number, content in enumerate([day(1), large, day(3)]):
        remote.put(f"{number}.csv", content, age=1000 - number)
    downloads.at[2] = remote.server.restart
    assert sorted(shop.fetch()) == ["0.csv", "1.csv", "2.csv"] and not downloads.at
    assert shop.files() == {"0.csv": day(1), "1.csv": large, "2.csv": day(3)}


@only("sftp", "webdavs", "http")
def test_a_server_that_dies_or_hangs_fails_its_source_and_changes_nothing(shop, remote, downloads):
    remote.put("a.csv", day(1))
    shop.fetch()
    remote.put("a.csv", HEADER + "2025-03-02,Rye,1\n" * 1_500_000, age=500)
    remote.use(settings="timeout_seconds = 0.3\n")
    try:
        remote.server.process.send_signal(signal.SIGSTOP)
        assert "in time" in shop.failure()
        remote.server.process.send_signal(signal.SIGCONT)
        remote.use()
        downloads.at[2] = remote.server.__exit__
        assert "The connection failed" in shop.failure() and len(shop.said) == 6
    finally:
        remote.server.restart()
    assert shop.files() == {"a.csv": day(1)} and list(shop.folder.parent.glob("*.landing")) == []


@only("file", "sftp", "webdavs", "http")
def test_a_file_that_is_still_being_written_waits(shop, remote, downloads):
    remote.put("a.csv", day(1))
    shop.fetch()
    remote.put("a.csv", day(1) + "2025-03-02,Oven,1", age=0)
    remote.put("b.csv", day(5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "sleep", lambda _: remote.put("a.csv", day(1) + "2025-03-02,Oven,12", age=0))
        remote.use(quiet_seconds=20)
        assert (shop.fetch(), shop.fetched.unfinished) == (["b.csv"], ["a.csv"])
    remote.use()
    downloads.at[3] = lambda: remote.put("a.csv", day(1) + "2025-03-02,Oven,1250\n", age=0)
    assert (shop.fetch(), shop.fetched.unfinished, shop.files()["a.csv"]) == ([], ["a.csv"], day(1))
    assert shop.fetch() == ["a.csv"] and shop.files()["a.csv"].endswith("1250\n")


@only("s3")
def test_an_object_that_is_replaced_during_its_download_is_not_mixed_with_the_next(shop, remote, downloads):
    remote.put("a.csv", "a" * 9_000_000)
    downloads.at[1] = lambda: remote.put("a.csv", "b" * 9_000_000)
    assert (shop.fetch(), shop.fetched.unfinished) == ([], ["a.csv"])
    assert shop.fetch() == ["a.csv"] and set(shop.files()["a.csv"]) == {"b"}


def test_a_file_over_the_limit_is_named_and_not_downloaded(shop, remote, downloads):
    remote.put("a.csv", "x" * 1_000_001)
    remote.put("b.csv", day(1))
    remote.use(settings="max_mb = 1\n")
    assert "a.csv: It is over the limit of 1 MB" in shop.failure()
    assert (list(shop.files()), downloads.count) == (["b.csv"], 1)


@only("sftp", "webdavs", "http")
def test_a_wrong_password_is_tried_once_and_not_shown(shop, remote, monkeypatch):
    monkeypatch.setenv("TILL_PASSWORD", "synthetic-wrong")
    assert "password_env" in shop.failure() and "synthetic" not in shop.failure() and shop.said == []


@only("webdavs")
def test_a_certificate_is_checked(shop, remote, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate is not trusted" in shop.failure() and shop.said == []


@only("sftp")
def test_a_host_key_must_be_given_or_in_known_hosts(shop, remote, tmp_path, monkeypatch):
    def know(key):
        (tmp_path / ".ssh").mkdir(exist_ok=True)
        (tmp_path / ".ssh/known_hosts").write_text(f"[{HOST}]:{server.port} {key.get_name()} {key.get_base64()}\n")

    server, other, signed = remote.server, paramiko.ECDSAKey.generate(), 'password_env = "TILL_PASSWORD"\n'
    monkeypatch.setenv("HOME", str(tmp_path))
    remote.put("a.csv", day(1))
    shop.source(f"{remote.url}/*.csv", f'{signed}host_key = "{other.fingerprint}"')
    assert "host key has changed" in shop.failure()
    shop.source(f"{remote.url}/*.csv", signed)
    assert "is not known" in shop.failure() and f'host_key = "{server.key.fingerprint}"' in shop.failure()
    know(other)
    assert "not the one in known_hosts" in shop.failure()
    know(server.key)
    assert shop.fetch() == ["a.csv"]


def test_sftp_signs_in_with_a_key_that_has_a_passphrase(shop, tmp_path):
    (key := paramiko.ECDSAKey.generate()).write_private_key_file(shop.site.root / "id", PASSWORD)
    (tmp_path / "allowed").write_text(f"{key.get_name()} {key.get_base64()}\n")
    server = Rclone(tmp_path / "server", "sftp")
    server.options = [*server.options[4:], "--authorized-keys", tmp_path / "allowed"]
    server.put("a.csv", day(1))
    with server:
        shop.source(f"{server.url}/~/*.csv", f'{server.settings}key_file = "id"')
        assert shop.fetch() == ["a.csv"]


@only("s3")
def test_s3_takes_aws_s_own_variables_and_tells_a_missing_bucket_from_an_empty_folder(shop, remote, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", USER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
    monkeypatch.setenv("AWS_ENDPOINT_URL", remote.server.endpoint)
    shop.source(f"s3://exports/{remote.folder}/*.csv")
    assert shop.fetch() == []
    remote.put("../../up.csv", day(2))
    remote.put("a.csv", day(1))
    assert shop.fetch() == ["a.csv"]
    shop.source("s3://other/*.csv")
    assert "no such bucket" in shop.failure()


def test_s3_has_no_way_to_ask_a_metadata_service_for_keys():
    providers = s3.session_without_metadata().get_component("credential_provider").providers
    methods = {provider.METHOD for provider in providers}
    assert "env" in methods and methods.isdisjoint({"iam-role", "container-role"})


@only("webdavs")
def test_a_fetch_can_be_killed_at_any_moment(shop, remote):
    """Each kill falls a drawn time after the first download starts, with new versions waiting."""
    script = "from pipeline_assets import Books; Books('.', 'shop', progress=lambda *_: print(flush=True)).fetch()"
    drawn, names, versions = random.Random(7), [f"{number}.csv" for number in range(12)], {}
    for round_ in range(1, 7):
        for name in names:
            versions.setdefault(name, []).append(
                f"{HEADER}2025-03-{round_:02},{name} {round_},{round_}{name[:-4]:0>2}\n"
            )
            remote.put(name, versions[name][-1], age=1000 - 10 * round_)
        with shop.site.start(sys.executable, "-c", script) as process:
            assert process.stdout.readline() == "\n"
            (kill := Timer(drawn.uniform(0, 0.12), os.kill, [process.pid, signal.SIGKILL])).start()
            kill.join()
        assert all(content in versions[name] for name, content in shop.files().items())
        shop.fetch()
    assert shop.total() == (72, 12 * 2100 + 6 * 66) and shop.site.value("select count(*) from raw_files") == 72
