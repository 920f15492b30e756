"""What `pipeline new` adds up, in its first file and in the next."""

import pytest

from pipeline_assets import Books


def dated(header, rows, month=3):
    return f"Date,{header}\n" + "".join(f"2025-{month:02}-{13 + at},{row}\n" for at, row in enumerate(rows))


@pytest.mark.parametrize(
    ("header", "rows", "later", "sums"),
    [
        ("Status,Amount", ["Paid,10", "Failed,500"], ["declined,70", "Paid,5"], {"amount": 15}),
        ("Status,Amount", ["Paid,10", "Cancelled,-10", "Paid,3"], ["Failed,70"], {"amount": 3}),
        ("Order,Status,Amount", ["A1,Paid,10", "A1,,2", "A2,Voided,7", "A2,,9"], [], {"amount": 12}),
        ("Invoice,Total,Line amount", ["I-1,20,20", "I-2,15,15"], ["I-3,50,30", "I-3,50,20"], {"line_amount": 85}),
        ("Qty,Unit price", ["2,4.00", "12,0.50"], [], {"qty": 14, "amount": 14}),
        ("Kg,Harga,Amount", ["4,310,1240", "7,290,2030"], [], {"kg": 11, "amount": 3270}),
        ("Job,Duration", ["Roof,01:30:00", "Wall,02:15:00"], [], {"duration": 3.75}),
        ("Amount,", ["1499.99,", "1100.00,CR"], ["40.00,"], {"amount": 439.99}),
        ("Sign,Amount", ["+,300.00", "-,120.00"], ["-,30.00"], {"amount": 150}),
        ("Amount,D/K", ["120.00,D", "30.00,D"], ["300.00,K"], {"amount_d": 150, "amount_k": 300}),
    ],
)
def test_its_metrics(site, header, rows, later, sums):
    Books.new(site.root, "shop", [site.write("sales.csv", dated(header, rows))])
    site.load("shop/sales", ("later.csv", dated(header, later, month=4)))
    names = [name for name in site.books.metric_catalog().metrics if name != "record_count"]
    assert {name: float(total) for name, total in site.books.metrics(*names).row(0, named=True).items()} == sums


def test_it_shows_each_sum_by_each_column_with_few_values(site):
    rows = ["In,Paid,10", "Out,Paid,4", "In,Failed,500"]
    started = Books.new(site.root, "shop", [site.write("sales.csv", dated("Way,Status,Amount", rows))])
    assert started.totals == ["sales: amount has no one total.", "  by way: In 10.00; Out 4.00"]


def test_a_renamed_column_is_one_column(site):
    files = [
        site.write(f"sales-{m}.csv", dated(f"{name},Amount", ["Rye,4"], m)) for m, name in [(3, "Item"), (4, "Product")]
    ]
    Books.new(site.root, "shop", files)
    site.build("shop")
    assert site.column("select item from stg_sales") == ["Rye", "Rye"]


@pytest.mark.parametrize(
    ("answer", "sums"),
    [("yes", {"amount": 14}), ("apart", {"amount_masuk": 10, "amount_keluar": 4}), ("without Keluar", {"amount": 10})],
)
def test_in_a_terminal_it_asks_whether_all_values_count(site, answer, sums):
    def prompt(question, answers):
        return answer if "Keluar 4.00; Masuk 10.00" in question else answers[0]

    Books.new(site.root, "shop", [site.write("sales.csv", dated("Arah,Amount", ["Masuk,10", "Keluar,4"]))], prompt)
    site.build("shop")
    assert site.books.metrics(*sums).row(0, named=True) == sums
