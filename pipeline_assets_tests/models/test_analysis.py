import duckdb
import pytest

from pipeline_assets.engine.catalog import catalog_of, column_lineage
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.models.analysis.binder import bind
from pipeline_assets.models.analysis.day_columns import DayColumns
from pipeline_assets.models.analysis.day_safety import day_safety
from pipeline_assets.models.analysis.inputs import inputs_of
from pipeline_assets.models.analysis.lineage import lineage_of
from pipeline_assets.models.analysis.relations import Unsupported, sql_of
from pipeline_assets.sql import columns_in, columns_of, with_flat_names, with_sql

DATED = {
    "a": DayColumns("day", frozenset({"day", "at"})),
    "b": DayColumns("day", frozenset({"day"})),
    "spans": DayColumns("first", frozenset(), "last", frozenset({"last"}), is_whole_days=True),
}


@pytest.fixture(scope="module")
def db():
    return duckdb.connect().execute("""
        create table a as select date '2025-01-01' + (i % 3)::int as day, day + to_hours(i) as "at", i as x,
            {'f': i} as s
        from range(6) as t(i);
        create table b as select date '2025-01-02' + i::int as day, i * 10 as y from range(3) as t(i);
        create table spans as select date '2025-01-01' as first, date '2025-01-02' as last, 7 as z""")


def names(db, sql):
    return [row[0] for row in db.execute(f"describe {sql}").fetchall()]


def bound(db, sql):
    return bind(sql, lambda table: names(db, table), names(db, sql))


@pytest.mark.parametrize(
    ("sql", "tables", "reads_clock"),
    [
        ("""select sum(x) as "Today's total" from A where y = 'b' -- from c""", {"a"}, False),
        ("with b as (from main.b), a as (from b) from a, (with a as (from c) from a)", {"b", "c"}, False),
        ("with recursive r as (from a union all from r) select stg_x from r", {"a"}, False),
        ("from query_table('a') where x in (from b)", {"a", "b"}, False),
        ("select current_date", set(), True),
        ("select age(x), 'now()' from a", {"a"}, True),
        ("select age(x, y) as today from a", {"a"}, False),
    ],
)
def test_inputs_are_the_tables_that_are_read(sql, tables, reads_clock):
    assert inputs_of(sql) == (tables, reads_clock)


@pytest.mark.parametrize(
    "sql",
    [
        "from a natural full join b",
        "from a right join b using (day) join b as c using (y)",
        "from a asof join b using (day)",
        "select a.* exclude (s) replace (x + 1 as x) rename (day as d), b.* from a, b",
        "select max(columns('x|day')), 1 as one from a group by one",
        'select columns(* exclude (s, day, "at")) + 1 from a',
        "select x + 1 as w, w * 2 as x, s.f, a.s.f as g, day.year() from a where w > 2 order by x desc limit 2",
        "select day, sum(x) as x from a group by all having x > 4",
        "select [x + n for n in [1, 2]], {x: x, k: s.f}, (select max(y) + x from b where b.day = a.day) from a",
        "select x from a union by name select y, day from b order by x, y limit 7",
        "with c(k) as (from b) select k, n, r from c, unnest([y, 1]) as t(n), range(2) as r",
        "from (select a.day, b.day from a, b), (values (1, 2)) as v(p)",
        "select distinct on (1) day, x from a order by 1, x desc",
        "select day, x from a window w as (partition by day order by x) qualify row_number() over w = 2",
    ],
)
def test_a_bound_query_gives_the_rows_that_the_written_one_does(db, sql):
    written, understood = (db.execute(f"from ({q}) order by all").fetchall() for q in (sql, sql_of(bound(db, sql))))
    assert written and written == understood


@pytest.mark.parametrize(
    "sql",
    ["select unnest(s), f from a", "select a from a", "unpivot b on y", "from json_each('[1]')", "select s.* from a"],
)
def test_what_is_not_understood_is_not_guessed(db, sql):
    with pytest.raises(Unsupported):
        bind(sql, lambda table: names(db, table), ["any", "other"])


@pytest.mark.parametrize(
    ("sql", "read_whole"),
    [
        ('select "at"::date as d, sum(x) from a group by d', ""),
        ("select day, sum(x) over (partition by day) from a left join b using (day)", ""),
        ("select day from a full join b using (day)", ""),
        ("select day, (select sum(y) from b where b.day = a.day) from a", ""),
        ("select day from a union select day from b", ""),
        ('select day, z from a left join spans on "at" >= first and "at" < last', ""),
        ("select unnest(generate_series(first, last, interval 1 day))::date, z from spans", ""),
        ("select day, last from a join spans on day between first and last", "spans"),
        ("select day from a join spans on day >= first", "spans"),
        ("select b.day from a left join b using (day)", "a b"),
        ("select a.day from a left join b on a.day = b.day or y = 0", "b"),
        ("select a.day from a asof join b on a.day >= b.day where a.day = b.day", "b"),
        ("select day from a where x > (select avg(x) from a)", "a"),
        ("select max(day) from a group by x", "a"),
        ("select date_trunc('month', day)::date from a", "a"),
        ("select day from a group by rollup (day)", "a"),
        ("select day from a qualify row_number() over (partition by x) = 1", "a"),
        ("select distinct on (x) day from a", "a"),
        ("select day from (from a limit 2)", "a"),
        ("select a.day from a positional join b", "a b"),
    ],
)
def test_an_input_is_read_by_day_only_where_the_sql_shows_that_it_can_be(db, sql, read_whole):
    assert sorted(day_safety(bound(db, sql), 0, DATED).read_whole) == read_whole.split()


def test_lineage_goes_through_ctes_unions_and_subqueries_and_leaves_out_filters(db):
    query = bound(
        db,
        "with c as (select x as v from a where s.f > 0 union select y from b) "
        "select v + (select max(z) from spans) from c",
    )
    assert lineage_of(query, 0) == {("a", "x"), ("b", "y"), ("spans", "z")}


def test_every_shipped_model_has_lineage(site):
    for business in ("mill", "textile", "honey"):
        graph = graph_of(site.context(business))
        catalog = catalog_of(graph)
        lineage = {
            name: column_lineage(graph, catalog, name)
            for name in catalog
            if graph[name].file and graph[name].file.suffix == ".sql"
        }
        assert all(lineage.values())
    assert lineage["fct_harvests"]["price_per_kg"] == [
        ("int_harvests", "price_paid_mzn"),
        ("int_harvests", "weight_kg"),
    ]


def test_an_expression_s_columns_are_read_and_renamed_outside_strings_and_lambdas():
    expression = "coalesce(Turbines.farm_id, 'turbines.name', note.trim(), [w for w in words][1], $zone)"
    assert columns_in(expression) == {("turbines", "farm_id"), ("note",), ("words",)}
    assert columns_of("turbines", expression) == ["farm_id"]
    assert with_flat_names("turbines", expression) == expression.replace("Turbines.farm_id", '"turbines.farm_id"')


def test_a_setting_is_put_in_code_only():
    sql = """select "it's $a", $a, '$a', $$ $a $$, -$a+$a::int -- $a"""
    assert with_sql(sql, {"a": "1"}) == """select "it's $a", 1, '$a', $$ $a $$, -1+1::int -- $a"""
