"""A small business to try SQL on, and models generated for it."""

import random

SALES = "no,date,paid_on,item,amount\n"
PRICES = "item,since,price\n"
_FEEDS = """
    Feed("sales", "Sales.", key=["no"], day="date", columns=[
        Whole("no", required=True), Day("date", required=True, any_date_when="true"), Day("paid_on"), Text("item"),
        Exact("amount")]),
    Feed("prices", "Prices.", key=["item", "since"], columns=[
        Text("item", required=True), Day("since", required=True), Exact("price")]),
"""
HISTORY = {
    "dim_prices": (
        'History("{}", "Prices.", entity=["item"], tracked=["price"])',
        "select item, since as effective_from, price from stg_prices",
    )
}
TABLE = 'Table("{}", "A model.")'
DAILY = 'Daily("{}", "A model.", day="date")'


def declare(site, models):
    """Each model is its SQL, or its declaration and its SQL."""
    models = {name: (TABLE, model) if isinstance(model, str) else model for name, model in models.items()}
    tables = ", ".join(declaration.format(name) for name, (declaration, _) in models.items())
    business = f'business = Business("Shop", feeds=[{_FEEDS}], tables=[{tables}])'
    site.write("businesses/shop/business.py", f"from pipeline_assets.api import *\n\n{business}\n")
    for name, (_, sql) in models.items():
        site.write(f"businesses/shop/{name}.sql", sql)
    site.business = "shop"


def random_sales(rng: random.Random, numbers):
    """Amounts are positive, so that leaving any sale out changes a sum."""
    days = [f"2025-01-{day:02}" for day in range(1, 8)]
    return "".join(
        f"{no},{rng.choice(days)},{rng.choice([*days, ''])},{rng.choice(['tea', 'pie', 'bun'])},{rng.randint(1, 9)}\n"
        for no in numbers
    )


# Each step takes rows of (no, date, item, amount) from {0}, and gives rows of the same columns.
ADDITIVE_STEPS = [
    "from {0} where amount > 2",
    "select * replace (amount * 2 as amount) from {0}",
    "select s.no, s.date, item, amount * price as amount from {0} as s join stg_prices using (item)",
    "select no, date, s.item, amount * price as amount from {0} s "
    "join dim_prices p on p.item = s.item and date >= effective_from and date < effective_to",
    "from {0} where item = 'tea' union all by name select amount, item, date, no from {0} where amount > 4",
    "select min(no) as no, date, item, sum(amount) as amount from {0} group by all",
    "select no, date + 1 as date, item, amount from {0}",
    "select no, date, item, amount from {0}, unnest([1, 2]) as copies(copy)",
    "select no, date, item, sum(amount) over (partition by item order by date) as amount from {0}",
    "select no, date, item, sum(amount) over (partition by date) as amount from {0}",
    "select no, date, item, (select sum(o.amount) from {0} o where o.date = s.date) as amount from {0} s",
    "select no, date, item, amount + total as amount from {0} "
    "join (select item, sum(amount) as total from {0} group by 1) using (item)",
]
OTHER_STEPS = [
    "from {0} qualify row_number() over (partition by item order by date desc, no, amount) <= 3",
    "from {0} qualify row_number() over (partition by date order by no, item, amount) <= 2",
    "select distinct 0 as no, date, item, amount from {0}",
    "select distinct on (date) * from {0} order by date, no, item, amount",
    "from {0} order by no, date, item, amount limit 7",
    "from {0} semi join stg_prices using (item)",
    "from {0} s where exists (from stg_sales o where o.date = s.date and o.item = 'pie')",
    "from {0} where date in (select paid_on from stg_sales)",
    "select no, date, item, amount / (select sum(amount) from stg_sales) as amount from {0}",
    "select no, date, item, amount * price as amount from {0} join dim_prices using (item) where is_current",
    "select s.no, o.paid_on as date, s.item, s.amount from {0} s join stg_sales o using (no)",
    "from {0} union select no, date, item, amount from stg_sales",
]
# A row can owe its existence to records that are not there, so these can't be rebuilt from what was traced.
NEGATING_STEPS = [
    "from {0} s anti join (from stg_sales where amount > 7) o on o.date = s.date",
    "from {0} s anti join (from stg_sales where amount > 7) o on o.item = s.item",
    "from {0} except select no, date, item, amount from stg_sales where item = 'tea'",
    "select s.no, o.date, s.item, s.amount from {0} s left join stg_sales o on o.date = s.date and o.amount > 7",
    "select a.no, date, a.item, coalesce(b.amount, 0) as amount from (from {0} where item = 'tea') a "
    "full join (from stg_sales where item = 'pie') b using (date)",
    "select s.no, s.date, s.item, o.amount from {0} s "
    "asof left join (select date, sum(amount) as amount from stg_sales group by 1) o on s.date > o.date",
    "select no, date, item, lag(amount) over (order by date, no, item, amount) as amount from {0}",
    "select min(no) as no, date, min(item) as item, sum(amount) as amount from {0} group by rollup (date)",
    "from {0} union all select 0, date '2024-12-25', 'tea', 1",
    "from {0} where date = (select max(date) from stg_sales)",
]


def random_select(rng: random.Random, steps, source="stg_sales", first=None):
    """One to three steps, as CTEs, and then each day's sum."""
    ctes = [f"step0 as (select no, date, item, amount from {source})"]
    chosen = [rng.choice(first or steps), *rng.choices(steps, k=rng.randint(0, 2))]
    ctes += [f"step{number + 1} as ({step.format(f'step{number}')})" for number, step in enumerate(chosen)]
    return f"with {', '.join(ctes)} select date, round(sum(amount), 6) as figure from step{len(ctes) - 1} group by date"
