import pytest
from typer.testing import CliRunner

from pipeline_assets.businesses import SHIPPED
from pipeline_assets.cli.main import app
from pipeline_assets.errors import UsageError
from pipeline_assets.service.model_tests.run import run_model_tests
from pipeline_assets_tests.models.shop import declare

GIVEN = "- name: sums\n  given:\n    stg_sales:\n      - {no: 010, item: no, amount: 2.5}\n      - {item: '[b]pie'}\n"


@pytest.fixture
def shop(site):
    declare(
        site,
        {
            "fct_items": "select item, max(no) as no, sum(amount) as amount, count(*) / 3 as third "
            "from stg_sales group by 1"
        },
    )
    return site


def passes(shop, text):
    shop.write("businesses/shop/tests/fct_items.yml", text)
    [result] = run_model_tests(shop.context())
    return result.passed


@pytest.mark.parametrize("business", sorted({file.parents[1].name for file in SHIPPED.glob("*/tests/*.yml")}))
def test_the_shipped_models_pass_their_tests(site, business):
    assert "none failed" in site.ask("test", business)


@pytest.mark.parametrize(
    ("expect", "is_met"),
    [
        ("[{amount: null}, {item: no, no: 10, amount: 2.50}]", True),
        ("[{third: 0.333333}, {item: no}]", True),
        ("[{third: 0.33}, {}]", False),
        ("[{amount: 2.501}, {}]", False),
        ("[{no: 10.4}, {}]", False),
        ("[{item: no}]", False),
        ("[{item: no}, {item: no}]", False),
        ("[]", False),
    ],
)
def test_rows_match_in_any_order_on_the_columns_that_are_named(shop, expect, is_met):
    assert passes(shop, f"{GIVEN}  expect: {expect}\n") == is_met


def test_a_failure_shows_the_difference_and_exits_with_1(shop):
    passes(shop, f"{GIVEN}  expect: [{{item: no, amount: 2.5}}, {{item: pie, amount: 6}}]\n")
    result = CliRunner().invoke(app, ["test", "shop"], env={"PIPELINE_HOME": str(shop.root)})
    rows = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 1 and ["expected", "pie", "6"] in rows and ["got", "[b]pie", "null"] in rows
    assert not shop.home.database("shop").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (GIVEN, "test 1, expect"),
        (GIVEN + "  expect: [{amont: 1}]", "Did you mean amount"),
        (GIVEN.replace("stg_sales", "stg_sale") + "  expect: []", "Did you mean stg_sales"),
        (GIVEN.replace("2.5", "much") + "  expect: []", "much"),
        ("name: sums", "Write a list"),
        ("- {name", "line 1"),
    ],
)
def test_a_mistake_in_a_test_is_named(shop, text, said):
    with pytest.raises(UsageError, match=said):
        passes(shop, text)
