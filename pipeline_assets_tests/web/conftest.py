import pytest

from pipeline_assets_tests.web.serving import HEADER, SALES, STAFF, App


@pytest.fixture
def app(site):
    site.declare(f"{SALES}, {STAFF}")
    site.drop("shop/sales/first.csv", HEADER + "2025-03-01,Secret cake,4321.75\n")
    site.books.run()
    with App(site, "--upload-mb", "1", "--files-per-hour", "12") as app:
        yield app
    assert "Traceback" not in app.log
