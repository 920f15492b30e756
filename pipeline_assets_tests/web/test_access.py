"""Who may see what."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from pipeline_assets import UsageError
from pipeline_assets.decisions.grants import GRANTS, GrantKind
from pipeline_assets.service.access import holder_of, join
from pipeline_assets.web.app import make_app
from pipeline_assets.web.visit import Site
from pipeline_assets_tests.web.serving import HEADER, SALES

OPEN = {"GET /", "GET /app.css", "GET /join/{secret}", "POST /join/{secret}"}
FOR_SCRIPTS = {"PUT /api/{business}/{feed}/{name}"}
FOR_SENDERS = {f"GET /{{business}}/{path}" for path in ("", "files", "sent", "working")}
FOR_SENDERS |= {"POST /{business}/files", "POST /{business}/leave"}
FOR_OWNERS = {f"GET /{{business}}/{path}" for path in ("open/{link}", "file", "line", "names", "history", "workbook")}
FOR_OWNERS |= {
    f"POST /{{business}}/{path}" for path in ("answer", "total", "forget", "fix", "names", "take-back", "kinds")
}
FIELDS = {
    "file": "shop/sales/first.csv",
    "line": "2",
    "drop": "yes",
    "value-amount": "1",
    "name": "Secret cake",
    "other": "x",
}


def test_no_address_is_unknown_to_the_walk_below(site):
    routes = make_app(Site(site.home, 1, 1), set()).app.app.routes
    found = {f"{method} {route.path}" for route in routes for method in route.methods - {"HEAD"}}
    assert found == OPEN | FOR_SCRIPTS | FOR_SENDERS | FOR_OWNERS


@pytest.mark.long
def test_every_address_as_nobody_a_sender_another_owner_and_a_revoked_one(app, site):
    revoked, others = app.person("Gone"), app.person("Owner", "honey")
    site.books.revoke("gone")
    others.cookies.set("session-shop", others.cookies["session-honey"])
    unused = app.link("Unused").rpartition("/")[2]
    people = {
        "nobody": (app.client(), set()),
        "revoked": (revoked, set()),
        "another's owner": (others, set()),
        "a link as a session": (app.client(Cookie=f"session-shop={unused}", Authorization=f"Bearer {unused}"), set()),
        "another's script": (app.client(Authorization=f"Bearer {app.link('S', 'honey', token=True)}"), set()),
        "script": (app.script("Script", feed="sales"), FOR_SCRIPTS),
        "sender": (app.person("North", feed="sales"), FOR_SENDERS),
    }
    for who, (client, allowed) in people.items():
        for address in sorted(FOR_SCRIPTS | FOR_SENDERS | FOR_OWNERS, key=lambda address: address.endswith("leave")):
            method, path = address.format(business="shop", feed="sales", name="x.csv", link="0").split()
            given = {"GET": {"params": FIELDS}, "POST": {"data": FIELDS}, "PUT": {"content": HEADER}}[method]
            response = client.request(method, path, **given)
            assert (response.status_code in (401, 403)) == (address not in allowed), (who, address)
            assert not re.search("4,?321|Secret|first.csv", response.text), (who, address)
            assert "default-src 'none'" in response.headers["content-security-policy"]
    assert (site.books.decisions(), site.value("select sum(amount) from stg_sales")) == ([], 4321.75)
    assert people["script"][0].put("/api/shop/staff/x.csv", content="name,role\n").status_code == 403


@pytest.mark.long
def test_another_site_or_host_gets_nothing_and_the_cookie_is_guarded(app, site):
    owner = app.person("Owner")
    for headers in ({"Origin": "http://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert owner.post("/shop/fix", data=FIELDS, headers=headers).status_code == 403
    assert owner.get("/shop/", headers={"Host": "other.example"}).status_code == 400
    assert site.books.decisions() == []
    secret = site.books.invite("Ana", url="https://books.example").secret.rpartition("/")[2]
    behind_https = app.client(Host="books.example")
    assert "Shop" not in behind_https.get(f"/join/{secret}").text
    cookie = behind_https.post(f"/join/{secret}", follow_redirects=False).headers["set-cookie"]
    assert all(mark in cookie for mark in ("HttpOnly", "Secure", "SameSite"))
    assert behind_https.post(f"/join/{secret}").status_code == 410
    assert site.holding(secret, owner.cookies["session-shop"]) == []
    away = owner.get("/shop/working", params={"then": "//other.example"}, follow_redirects=False)
    assert away.headers["location"] == "/shop/"


def test_a_link_works_once_and_for_a_week_and_a_new_role_ends_the_old(site):
    site.declare(SALES)
    first, second = (site.books.invite("Ana").secret.rpartition("/")[2] for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        [session] = filter(None, pool.map(lambda _: join(site.home, first), range(4)))
    GRANTS.edit(site.home, lambda grants: [replace(g, expires="2020") if g.kind == "link" else g for g in grants])
    assert join(site.home, second) is None and holder_of(site.home, session.secret, GrantKind.SESSION)
    site.books.invite("ANA", feed="sales")
    assert holder_of(site.home, session.secret, GrantKind.SESSION) is None
    assert "send to sales" in site.ask("invite", "shop")
    for options, cause in [({"feed": "sale"}, "Did you mean sales"), ({"url": "books.example"}, "https://")]:
        with pytest.raises(UsageError, match=cause):
            site.books.invite("Rui", **options)


def test_erasing_somebody_ends_their_access(site):
    site.declare(SALES)
    site.books.invite("Rui Tembe", feed="sales")
    site.load("shop/sales", ("Rui Tembe/a.csv", HEADER + "2025-03-01,tea,2\n"))
    site.books.erase(values="Rui Tembe")
    assert (site.books.access(), site.holding("tembe")) == ([], [])
