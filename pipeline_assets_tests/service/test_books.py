"""The public class, as a script would use it."""

from datetime import date, timedelta

import duckdb
import pytest

from pipeline_assets import Books, UsageError
from pipeline_assets.cli.main import app

SALES = "No,Date,Item,Amount\n"


@pytest.fixture
def books(site):
    sample = site.write("downloads/sales.csv", SALES + "1,2025-03-13,Rye,4\n2,2025-03-14,Bun,6\n")
    Books.new(site.root, "shop", [sample], key="No")
    site.business = "shop"
    assert site.books.run(reports=False).published
    return site.books


def test_every_command_has_its_method():
    commands = {command.callback.__name__ for command in app.registered_commands} - {"ui", "serve"}
    assert commands - set(dir(Books)) == set()


def test_a_script_adds_a_file_answers_its_question_and_reads_figures_in_silence(site, books, capfd):
    assert books.add_file("sales", site.write("in/sales.csv", SALES + "3,2025-03-13,Jam,5\n")) == "shop/sales/sales.csv"
    result = books.run(reports=False)
    [question] = books.questions()
    assert (result.questions, result.exit_status, question.file) == ([question], 1, "shop/sales/sales.csv")
    assert "replace" in question.answers and question.command("replace") in question.text
    books.decide(question.file, "replace")
    assert books.questions() == []
    result = books.run()
    assert (result.published, result.exit_status, result.report) == (True, 0, site.home.report("shop"))
    assert [(one.day.day, one.before, one.after) for one in result.moved] == [(13, 4, 5), (14, 6, None), (14, 1, None)]
    assert books.metrics("amount", by="month", where={"item": "jam"}, first="2025-03-01").rows() == [
        (date(2025, 3, 1), 5)
    ]
    [row] = books.trace(metrics="amount").rows
    assert [record.text for sheet in row.sheets for record in sheet.records] == ["3,2025-03-13,Jam,5"]
    assert not books.run().published and books.status().feeds[0].rows.replaced == 2
    assert capfd.readouterr() == ("", "")


def test_a_query_sees_the_newest_run_while_an_older_connection_keeps_its_own(site, books):
    count = "select count(*), sum(amount) from stg_sales"
    with duckdb.connect(site.home.database("shop"), read_only=True) as notebook:
        for amount in (7, 8, 9):
            site.drop("shop/sales/sales.csv", SALES + f"1,2025-03-13,Rye,4\n2,2025-03-14,Bun,{amount}\n")
            books.run(reports=False, rebuild=True)
            assert books.query(count).row(0) == (2, 4 + amount)
        assert notebook.execute(count).fetchone() == (2, 10)


def test_a_query_keeps_its_types_and_is_on_the_business_s_clocks(site, books):
    site.write("pipeline.toml", '[shop]\ntimezone = "Asia/Yangon"\n')
    sql = "select 1 as n, 2 as n, interval 90 minute as spent, '2025-03-13 20:00Z'::timestamptz::date as day"
    assert books.query(sql).row(0) == (1, 2, timedelta(minutes=90), date(2025, 3, 14))


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda books: Books(books.home.root, "shoop"), "Did you mean shop"),
        (lambda books: books.add_file("sale", "x.csv"), "Did you mean sales"),
        (lambda books: books.add_file("sales", "x.csv"), "no file x.csv"),
        (lambda books: books.query("select nothing"), "nothing"),
        (lambda books: books.query("from '/etc/passwd.csv'"), "disabled"),
        (lambda books: books.query("drop table raw_files"), "one SELECT"),
        (lambda books: books.metrics("amount", first="March"), "not a date"),
        (lambda books: books.metrics(), "at least one"),
        (lambda books: books.run(select="fct_nothing"), "no table"),
        (lambda books: Books.new(books.home.root, "till", [], kye="No"), "no option kye"),
    ],
)
def test_a_mistake_is_our_own_error(books, call, said):
    with pytest.raises(UsageError, match=said):
        call(books)
