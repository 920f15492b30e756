"""Two spellings become one name only when someone says so."""

import pytest

from pipeline_assets import UsageError
from pipeline_assets.service.deciding.similar_names import Likeness, similar_names
from pipeline_assets_tests.site import MILL, delivery

PEOPLE = 'Feed("people", "People.", columns=[Name("name", required=True), Text("town")], key=["name"])'
SALES = 'Feed("sales", "Sales.", columns=[Reference("seller", to="people", required=True), Exact("amount")])'


@pytest.mark.parametrize(
    ("one", "other", "why"),
    [
        ("Lúcia Banze", "Lucia Banze", Likeness.ACCENTS),
        ("Rui Tembe", "RUI  TEMBE", Likeness.CASE),
        ("Rui Tembe", "Tembe, Rui", Likeness.ORDER),
        ("Rui Tembe", "R. Tembe", Likeness.INITIALS),
        ("Ana Rosa Sitoe", "A R Sitoe", Likeness.INITIALS),
        ("Maria Sitoe", "Mario Sitoe", Likeness.SLIP),
        ("Maria Sitoe", "Maria Sittoe", Likeness.SLIP),
        ("Maria Sitoe", "Maira Sitoe", Likeness.SLIP),
        ("Farmer 12", "Farmer 13", None),
        ("Ana", "Ane", None),
        ("Rui Tembe", "Rosa Tembe", None),
    ],
)
def test_why_a_pair_is_suggested(one, other, why):
    assert similar_names([one, "Zeca", other]) == ({(one, other): why} if why else {})


def test_it_holds_for_later_files_is_named_as_the_cause_and_can_be_undone(site):
    def line(number, name):
        return delivery(number).replace(f"Farmer {number}", name)

    site.load("mill/mill1", ("a.csv", MILL + line(1, "U Ba Tin") + line(2, "U Ba Tin") + line(3, "U Ba Tinn")))
    before = site.tables()
    assert site.books.similar_names().rows() == [("U Ba Tinn", "U Ba Tin", Likeness.SLIP)]
    site.books.alias("u ba tinn", "U Ba Tin")
    assert site.books.similar_names().is_empty()
    site.build()
    assert site.value("select count(*) from dim_farmers") == 1 and "the alias of u ba tinn" in site.ask("diff", "mill")
    site.books.undo_alias("U Ba Tinn")
    site.build()
    assert site.tables() == before
    site.books.alias("U Ba Tinn", "U Ba Tin", different=True)
    assert site.books.similar_names().is_empty()


def test_a_circle_or_a_repeated_key_is_refused_and_a_reference_takes_either_name(site):
    site.declare(f"{PEOPLE}, {SALES}")
    site.drop("shop/people/a.csv", "name,town\nAna,Buzi\nRui,Dondo\n")
    site.load("shop/sales", ("a.csv", "seller,amount\nAna,1\nAnna,2\n"))
    site.books.alias("Ana", "Anne")
    site.build()
    site.books.alias("Anne", "Anna")
    for name, other, cause in [
        ("Rui", "Ana", "the key of people"),
        ("Anne", "Ana", "circle"),
        ("Zé", "Rui", "No record"),
    ]:
        with pytest.raises(UsageError, match=cause):
            site.books.alias(name, other)
    site.build()
    assert site.rows("select seller, sum(amount) from stg_sales group by 1") == [("Anna", 3)]


def test_erasing_a_name_erases_the_spellings_that_were_merged_with_it(site):
    site.declare('Feed("sales", "Sales.", columns=[Name("seller"), Exact("amount")])')
    site.load("shop/sales", ("a.csv", "seller,amount\nRui Tembe,1\nR. Tembe,2\nRui Tenbe,4\nAna,8\n"))
    site.books.alias("R. Tembe", "Rui Tembe")
    site.books.alias("Rui Tenbe", "Rui Tembe")
    site.books.erase(values="R. Tembe")
    assert site.column("select sum(amount) from stg_sales group by seller order by 1") == [7, 8]
    assert not site.holding("Tembe", "Tenbe")


def test_erasing_a_file_erases_the_aliases_of_the_names_that_only_it_had(site):
    site.declare('Feed("sales", "Sales.", columns=[Name("seller"), Exact("amount")])')
    first, second = "seller,amount\nRui Tembe,1\nR. Tembe,2\nAnna,4\n", "seller,amount\nAna,8\nAnne,16\n"
    site.load("shop/sales", ("a.csv", first), ("b.csv", second))
    for name, other in [("R. Tembe", "Rui Tembe"), ("Ana", "Anna"), ("Anna", "Anne")]:
        site.books.alias(name, other)
    site.books.erase(files="shop/sales/a.csv")
    assert site.rows("select seller, sum(amount) from stg_sales group by 1") == [("Anne", 24)]
    assert not site.holding("Tembe")
