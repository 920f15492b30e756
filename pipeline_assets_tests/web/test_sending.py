"""Files that are sent: none is lost, and each sender hears of their own alone."""

import io
import os
import re
import shutil
import signal
import socket
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline_assets.storage.locking import write_lock
from pipeline_assets_tests.web.serving import HEADER, SALES, STAFF, TOTAL, post, send, settled, text_of

OWNERS = HEADER + "".join(f"2025-03-0{day},item {day},10\n" for day in range(1, 6))
KEEP = SALES.replace('{"drop": {"item": ["void"]}}', '{"drop": {"amount": ["0"]}}')


@pytest.mark.parametrize(
    ("feed", "name", "rows", "after"),
    [
        (SALES, "b.csv", OWNERS.replace("5,10", "5,11"), (5, 51)),
        (SALES, "a-corrected.csv", HEADER + "2025-03-05,item 5,11\n", (5, 51)),
        (KEEP, "b.csv", HEADER + "2025-03-05,item 5,0\n2025-03-06,item 6,1\n", (5, 41)),
        (KEEP, "b.csv", HEADER + "2025-03-05,item 5,0\n", (4, 40)),
        (
            SALES.replace("day=", 'withdraws="all", day='),
            "b.csv",
            OWNERS.replace("2025-03-05,item 5,10\n", ""),
            (4, 40),
        ),
    ],
    ids=["same key", "correction", "left out", "only left out", "snapshot"],
)
def test_a_sender_s_file_that_would_change_another_s_rows_waits_for_the_owner(site, feed, name, rows, after):
    site.declare(feed)
    site.books.invite("North", feed="sales")
    site.load("shop/sales", ("a.csv", OWNERS), (f"North/{name}", rows))
    assert site.rows(TOTAL) == [(5, 50)] and "somebody else sent" in site.messages("no_open_questions")[0]
    site.answer("accept")
    assert (site.rows(TOTAL), site.held()) == ([after], [])


def test_a_sender_may_correct_their_own_rows_and_repeat_another_s(site):
    site.declare(SALES)
    site.books.invite("North", feed="sales")
    own = OWNERS + "2025-03-06,tea,{}\n"
    site.load("shop/sales", ("a.csv", OWNERS), ("North/b.csv", own.format(1)), ("North/b.csv", own.format(2)))
    assert (site.rows(TOTAL), site.held()) == ([(6, 52)], [])
    site.load("shop/sales", ("North/b.csv", own.format(2).replace("5,10", "5,11")))
    assert site.rows(TOTAL) == [(6, 52)] and site.held()


@pytest.mark.long
def test_each_is_told_how_it_fared(app, site):
    owner, north = app.person("Owner"), app.person("North", feed="sales")
    told = send(north, "a.csv", "2025-03-02,tea,2\n2025-03-02,bun,2O\n")
    assert "2 rows read, 1 rejected" in told and 'Line 3: amount is "2O"' in told
    told = send(north, "b.csv", "2025-03-01,Secret cake,1\n")
    assert "Waits for the owner" in told and "first.csv" not in told + text_of(north.get("/shop/"))
    assert "Sent before" in (told := send(north, "c.csv", "2025-03-01,Secret cake,4321.75\n")) and "first" not in told
    assert "adds up to its own totals" in send(owner, "d.csv", "2025-03-03,jam,3\n2025-03-03,rye,4\nTotal,,7\n")
    assert "moved from 7.00 to 9.00" in send(owner, "d.csv", "2025-03-03,jam,5\n2025-03-03,rye,4\n")
    assert "2 records, amount 9.00" in text_of(owner.get("/shop/file?file=shop/sales/d.csv"))
    assert "staff/e.csv 1 row read" in send(owner, "e.csv", "Ana,Baker\n", "name,role\n")
    assert "Say which kind" in send(owner, "f.csv", "1,2\n", "a,b\n") and not list(site.root.rglob("f.csv"))
    assert "Could not be read" in (told := send(owner, "f.csv", "1,2\n", "a,b\n", feed="sales")) and "toml" not in told
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as both:
        both.writestr("g.csv", HEADER + "2025-03-04,egg,1\n")
        both.writestr("h.csv", HEADER + "2025-03-05,pie,1\n")
    fared = app.script("Till", feed="sales").put("/api/shop/sales/g.zip", content=archive.getvalue()).json()
    assert (fared["status"], fared["rows_read"]) == ("loaded", 2)


@pytest.mark.long
def test_files_wait_until_the_owner_says_which_feed_they_are_for(app, site):
    site.declare(f"{SALES}, {STAFF}, {SALES.replace('sales', 'returns')}")
    owner, other = app.person("Owner"), app.person("Partner")
    files = [("file", ("a.csv", "name,role\nAna,Baker\n")), ("file", ("b.csv", HEADER + "2025-03-02,tea,2\n"))]
    asked = owner.post("/shop/files", files=files)
    assert "b.csv fits more than one Choose Sales Returns Send" in text_of(asked) and not list(site.root.rglob("?.csv"))
    answer = {"id": re.search(r'name="id" value="(\w+)', asked.text)[1], "kind-1": "returns"}
    assert "no longer waiting" in post(other, "kinds", **answer)
    assert "staff/a.csv 1 row read" in (told := post(owner, "kinds", **answer)) and "returns/b.csv 1 row read" in told
    assert "no longer waiting" in post(owner, "kinds", **answer)


@pytest.mark.long
def test_a_business_may_be_named_like_the_app_s_own_addresses(app, site):
    for name in ("api", "join"):
        shutil.copytree(site.home.businesses / "shop", site.home.businesses / name)
        owner = app.person("Owner", name)
        assert "1 row read" in settled(
            owner, owner.post(f"/{name}/files", files={"file": ("a.csv", "name,role\nAna,Baker\n")})
        )
        assert "<html" in app.client().get(f"/{name}/history").text


@pytest.mark.long
def test_too_much_too_often_or_cut_off_changes_nothing(app, site):
    token = app.link("Till", feed="sales", token=True)
    script, big = app.client(Authorization=f"Bearer {token}"), b"x" * 1_000_001
    assert script.put("/api/shop/sales/a.csv", content=big).status_code == 413
    assert script.put("/api/shop/sales/a.csv", content=iter([big[:9], big])).status_code == 413
    assert "over 1 MB" in send(app.person("Owner"), "a.csv", big.decode())
    with socket.create_connection(("127.0.0.1", app.port)) as cut:
        head = f"PUT /api/shop/sales/a.csv HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        cut.sendall(f"{head}Content-Length: 99\r\n\r\n{HEADER}2025-03-02,tea,2".encode())
        time.sleep(0.5)
    assert script.put("/api/shop/sales/.hidden.csv", content=HEADER).status_code == 400
    assert sorted(path.name for path in site.home.materials.rglob("*") if path.is_file()) == ["first.csv"]
    statuses = [script.put("/api/shop/sales/same.csv", content=HEADER).status_code for _ in range(10)]
    assert statuses[0] == 200 and statuses[-1] == 429


@pytest.mark.long
def test_files_queue_behind_a_run_show_progress_and_outlast_a_kill(app, site):
    owner, tills = app.person("Owner"), [app.person(f"Till {n}", feed="sales") for n in range(6)]

    def three_days(number):
        files = ({"file": ("today.csv", f"{HEADER}2025-04-0{day},item {number} {day},1\n")} for day in (1, 2, 3))
        return [tills[number].post("/shop/files", files=one) for one in files]

    with write_lock(site.context(), print):
        with ThreadPoolExecutor(6) as pool:
            pages = [page for own in pool.map(three_days, range(6)) for page in own]
        assert all("working on it" in page.text for page in pages) and "4,321.75" in owner.get("/shop/").text
        os.killpg(app.process.pid, signal.SIGKILL)
        app.process.wait()
    with app:
        assert "1 row read" in settled(tills[0], tills[0].get(pages[2].url))
        assert site.rows(TOTAL) == [(19, 4339.75)]
        assert "Taken back" in post(owner, "forget", file="shop/sales/Till 0/today.csv", version=3)
        assert site.rows(TOTAL) == [(18, 4338.75)]
