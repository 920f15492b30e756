"""Files that the simulated owner finds from last year. Each kind once changed a total with no question."""

from dataclasses import replace
from datetime import date, timedelta

from pipeline_assets_tests.readers.support import page, workbook


def old_day(owner, sales=8):
    """No two of its sales are equal, since with no key nobody could say which of those two files share."""
    day = date(2024, 1, 1) + timedelta(next(owner.numbers))
    return day, [owner.change(owner.sell(day), item=f"item {n}") for n in range(sales)]


def small_overlap(owner):
    day, sales = old_day(owner, 12)
    owner.save(f"noon {day}.csv", sales[:7])
    owner.save(f"evening {day}.csv", sales[6:], {"else": ["merge"]})


def two_shops(owner):
    """They use the same receipt numbers. Until the shop is in the key, the second must wait."""
    day, north = old_day(owner)
    owner.save(f"north {day}.csv", north)
    owner.settle("trade")
    south = [replace(sale, amount=sale.amount + 1) for sale in north]
    owner.save(name := f"south {day}.csv", south, {"else": ["add"]})
    if owner.is_keyed:
        assert [question.file for question in owner.run()] == [f"shop/sales/{name}"], owner.diary
        owner.questions["two_shops"] += 1
        owner.site.books.forget(f"shop/sales/{name}")
    else:
        owner.books |= {(receipt := next(owner.receipts)): replace(sale, receipt=receipt) for sale in south}


def yesterdays_number(owner):
    """A sale is typed with the date and number of one of the day before. The owner sees the question, and mends it."""
    if owner.is_keyed and owner.habit != "downloads of periods":
        (first, before), (second, sales) = old_day(owner), old_day(owner)
        owner.save(f"day {first}.csv", before)
        sale = owner.change(sales[-1], quantity=9, amount=777)
        owner.save(name := f"day {second}.csv", [*sales[:-1], replace(sale, day=first, receipt=before[0].receipt)])
        assert [question.file for question in owner.run()] == [f"shop/sales/{name}"], owner.diary
        owner.questions["yesterdays_number"] += 1
        owner.site.books.fix(f"shop/sales/{name}:{len(sales) + 1}", {"date": second, "receipt": sale.receipt}, why="-")


def repeated_sheet(owner):
    day, sales = old_day(owner)
    rows = [list(map(str, line)) for line in owner.lines(sales)]
    content = workbook(lambda book: [page(book, rows, name) for name in ("Sales", "Sheet1")])
    owner.drop(f"book {day}.xlsx", content, {"else": ["merge"]})


def other_signs(owner):
    day, sales = old_day(owner)
    owner.save(f"debits {day}.csv", [replace(sale, amount=-sale.amount) for sale in sales], {"else": ["flip"]})


def bare_subtotals(owner):
    rows = []
    for _, sales in (old_day(owner), old_day(owner)):
        sums = {name: sum(getattr(sale, name) for sale in sales) for name in ("quantity", "amount")}
        rows += [*sales, replace(sales[0], receipt="", item="", **sums)]
    owner.save(f"days {rows[0].day}.csv", rows)


MISHAPS = [small_overlap, two_shops, yesterdays_number, repeated_sheet, other_signs, bare_subtotals]
