"""A shop owner who keeps true books, exports them in all the ways that people do, and answers questions honestly.

The books are the truth that the warehouse is held to. The owner knows what each file was meant to be, and nothing of
the rules. `python -m pipeline_assets_tests.merge.owner 200` runs that many seeds, and counts the questions.
"""

import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path
from random import Random

from pipeline_assets.engine.build import build
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.service.deciding.answers import answer_question
from pipeline_assets_tests.site import Site

BUSINESS = """
from pipeline_assets.api import *

columns = [{receipt} Day("date", required=True), Text("item"), Whole("quantity"), Exact("amount", required=True)]
business = Business("Shop", feeds=[Feed("sales", "Sales.", columns=columns, key={key}, day="date", withdraws="{kind}")])
"""
HABITS = ["a file a day", "one growing file", "one name for each day", "the last days", "downloads of periods"]
FIRST_DAY = date(2025, 3, 1)


@dataclass(frozen=True)
class Sale:
    receipt: int
    day: date
    item: str
    quantity: int
    amount: int


class Owner:
    def __init__(self, root, seed):
        self.site, self.chance = Site(root), Random(seed)
        self.habit, self.is_keyed = HABITS[seed % len(HABITS)], seed // len(HABITS) % 2 == 0
        self.books, self.receipts, self.today = {}, count(1), FIRST_DAY - timedelta(1)
        self.files = {}
        """For each file that the owner still works in, its first and last day."""
        self.saved = {}
        self.intents, self.diary, self.questions, self.numbers = {}, [], Counter(), count(1)
        self.site.business = "shop"
        declared = {"receipt": 'Code("receipt", required=True),', "key": ["receipt"]}
        kind = "by period" if self.habit == "downloads of periods" else "by file"
        business = BUSINESS.format(kind=kind, **declared if self.is_keyed else {"receipt": "", "key": []})
        self.site.write("businesses/shop/business.py", business)

    def live(self, days):
        """Returns how often each kind of deed raised a question."""
        for _ in range(days):
            self.do(self.trade)
            if self.chance.random() < 0.8:
                deeds = [
                    self.overwrite,
                    self.correct,
                    self.patch,
                    self.download_again,
                    self.rename,
                    self.copy,
                    self.mistype,
                ]
                self.do(self.chance.choice(deeds))
        return self.questions

    def do(self, deed):
        deed()
        for _ in range(4):
            result = build(self.site.context(), Request(["raw_sales", "stg_sales"]))
            assert not result.failures, (result, self.diary)
            if not (questions := self.site.books.questions()):
                break
            for question in questions:
                self.questions[deed.__name__] += 1
                meant = self.intents[question.sha256]
                answer = next(answer for answer in meant.get(question.kind, meant["else"]) if question.accepts(answer))
                self.diary.append(f"{question.text}\n=> {answer}")
                answer_question(self.site.context(), question, answer, always=False)
        staged = Counter(self.site.rows("select date, item, quantity, amount from stg_sales"))
        true = Counter((sale.day, sale.item, sale.quantity, sale.amount) for sale in self.books.values())
        assert not questions and staged == true, "\n".join(
            [self.habit, *self.diary, f"{staged - true}, {true - staged}"]
        )

    def trade(self):
        self.today += timedelta(1)
        for _ in range(self.chance.randint(6, 14)):
            self.sell(self.today)
        week = max(FIRST_DAY, self.today - timedelta(2))
        name, first = {
            "a file a day": (f"sales-{self.today}.csv", self.today),
            "one growing file": (next(iter(self.files), "sales.csv"), FIRST_DAY),
            "one name for each day": ("today.csv", self.today),
            "the last days": ("latest.csv", week),
            "downloads of periods": (self.chance.choice(["statement.csv", f"export {next(self.numbers)}.csv"]), week),
        }[self.habit]
        if self.habit != "a file a day":
            self.files.clear()
        self.files[name] = (first, self.today)
        moves_on = self.habit in ("one name for each day", "the last days")
        self.save(name, self.of(name), {"window": ["merge"], "dates": ["merge" if moves_on else "replace"]})

    def overwrite(self):
        name = self.pick()
        self.edit(name)
        self.save(name, self.of(name))

    def correct(self):
        name = self.pick()
        self.edit(name)
        self.save(name.replace(".csv", f"-corrected-{next(self.numbers)}.csv"), self.of(name))

    def patch(self):
        """Only a key can say which record a patch is about."""
        if not self.is_keyed:
            return self.overwrite()
        name = self.pick()
        sale = self.change(self.chance.choice(self.of(name)))
        return self.save(name.replace(".csv", f"-corrected-{next(self.numbers)}.csv"), [sale], {"else": ["merge"]})

    def download_again(self):
        name = self.pick()
        self.edit(name, may_redate=False)
        again = name.replace(".csv", f" ({next(self.numbers)}).csv")
        self.files[again] = self.files.pop(name)
        self.save(again, self.of(again))

    def rename(self):
        name = self.pick()
        if self.habit in ("a file a day", "one growing file"):
            new = f"archive {next(self.numbers)}/{Path(name).name}"
            self.path(new).parent.mkdir()
            self.path(name).rename(self.path(new))
            self.files[new], self.saved[new] = self.files.pop(name), self.saved[name]
            self.diary.append(f"moved {name} to {new}")

    def copy(self):
        """A stray copy, and then times as a clone leaves them."""
        name = self.pick()
        self.site.drop(f"shop/sales/Copy {next(self.numbers)} of {Path(name).name}", self.path(name).read_bytes())
        for path in self.path("").rglob("*.csv"):
            os.utime(path, (self.site.clock,) * 2)
        self.diary.append(f"copied {name}")

    def mistype(self):
        """A typo is listed as an error, and the next saving mends it."""
        name = self.pick()
        sales = self.of(name)
        at = self.chance.randrange(len(sales))
        self.save(name, [*sales[:at], replace(sales[at], amount="1O"), *sales[at + 1 :]])
        build(self.site.context(), Request(["raw_sales", "stg_sales"]))
        self.save(name, sales)

    def edit(self, name, may_redate=True):
        (first, last), sales = self.files[name], self.of(name)
        some = self.chance.sample(sales, self.chance.randint(1, 2))
        what = self.chance.choice(["amount", "amount", "every amount", "two values", "delete", "add", "date"])
        self.diary.append(f"edit: {what} {some}")
        for sale in sales if what == "every amount" else some:
            # Saving the original without a row that only a correction has can't be told from never having had it.
            if (
                what == "delete"
                and sale.receipt in self.saved[name]
                and sum(other.day == sale.day for other in self.books.values()) > 3
            ):
                del self.books[sale.receipt]
            elif what == "add":
                self.sell(sale.day)
            elif what == "date" and may_redate:
                self.change(sale, day=first + timedelta(self.chance.randint(0, (last - first).days)))
            elif what == "two values":
                self.change(sale, quantity=sale.quantity + 1, amount=sale.amount + 7)
            else:
                self.change(sale)

    def change(self, sale, **values):
        self.books[sale.receipt] = replace(sale, **values or {"amount": sale.amount + self.chance.randint(1, 9)})
        return self.books[sale.receipt]

    def sell(self, day):
        """Few items at fixed prices, so that equal sales are common."""
        item, quantity, receipt = self.chance.randrange(12), self.chance.randint(1, 4), next(self.receipts)
        self.books[receipt] = Sale(receipt, day, f"item {item}", quantity, quantity * (3 + item))

    def pick(self):
        return self.chance.choice(sorted(self.files))

    def of(self, name):
        first, last = self.files[name]
        return [sale for sale in self.books.values() if first <= sale.day <= last]

    def path(self, name):
        return self.site.home.materials / "shop/sales" / name

    def save(self, name, sales, meant=None):
        """Unless something else is meant, the file is complete for its days."""
        lines = [["receipt", "date", "item", "quantity", "amount"], *(vars(sale).values() for sale in sales)]
        text = "".join(",".join(list(map(str, line))[not self.is_keyed :]) + "\n" for line in lines)
        self.intents[sha256(text.encode()).hexdigest()] = {"else": ["replace-days", "replace"]} | (meant or {})
        self.saved[name] = {sale.receipt for sale in sales}
        self.site.drop(f"shop/sales/{name}", text)
        self.diary.append(f"saved {name}: {len(sales)} sales")


if __name__ == "__main__":
    asked, seeds = Counter(), range(*map(int, sys.argv[1:]))
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            try:
                asked += Owner(Path(folder), seed).live(days=5)
            except AssertionError as error:
                asked["WRONG"] += 1
                print(f"Seed {seed}: {error}")
    print(f"{len(seeds)} seeds of 5 days. Questions, by what the owner had done: {dict(asked)}")
    sys.exit(bool(asked["WRONG"]))
