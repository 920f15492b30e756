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
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from random import Random

from pipeline_assets.engine.build import build
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.service.deciding.answers import answer_question
from pipeline_assets_tests.merge.mishaps import MISHAPS
from pipeline_assets_tests.site import Site

BUSINESS = """
from pipeline_assets.api import *

columns = [{receipt} Day("date", required=True), Name("item"), Whole("quantity"), Exact("amount", required=True)]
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
        self.fixed, self.aliases = {}, {}
        """By receipt, the sale as its file has it and its true amount, or None if it never took place."""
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
                usual = [self.overwrite, self.correct, self.patch, self.download_again, self.rename, self.copy]
                self.do(self.chance.choice([*usual, self.mistype, self.cut_off, self.save_a_part]))
            if self.chance.random() < 0.4:
                self.do(self.chance.choice([self.fix, self.fix, self.undo, self.alias]))
            if self.chance.random() < 0.25:
                self.do(partial(self.chance.choice(MISHAPS), self))
        return self.questions

    def do(self, deed):
        deed()
        self.settle(getattr(deed, "func", deed).__name__)

    def run(self):
        result = build(self.site.context(), Request(["raw_sales", "stg_sales"]))
        assert not result.failures, (result, self.diary)
        return self.site.books.questions()

    def settle(self, deed):
        for _ in range(4):
            if not (questions := self.run()):
                break
            for question in questions:
                self.questions[deed] += 1
                meant = self.intents[question.sha256]
                kind = "window" if "and starts later" in question.situation else question.kind
                answer = next(answer for answer in meant.get(kind, meant["else"]) if question.accepts(answer))
                self.diary.append(f"{question.text}\n=> {answer}")
                answer_question(self.site.context(), question, answer, always=False)
        staged, true = (
            Counter(self.site.rows("select date, item, quantity, amount from stg_sales")),
            Counter(self.truth()),
        )
        assert not questions and staged == true, "\n".join(
            [self.habit, *self.diary, f"{staged - true}, {true - staged}"]
        )

    def truth(self):
        """A fix holds while its file has what was fixed. Once that changes, the file is right."""
        for sale in self.books.values():
            written, amount = self.fixed.get(sale.receipt, (sale, sale.amount))
            holds = sale == written or (self.is_keyed and (amount is None or sale.amount == written.amount))
            if amount is not None or not holds:
                yield sale.day, self.aliases.get(sale.item, sale.item), sale.quantity, amount if holds else sale.amount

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
        if self.habit == "one growing file" and self.today.day == 4 and self.chance.random() < 0.5:
            top = [sale for sale in self.of(name) if sale.day == FIRST_DAY]
            for sale in top if all(sale.receipt in self.saved[name] for sale in top) else ():
                del self.books[sale.receipt]
        self.save(name, self.of(name), dict.fromkeys(["window", "dates"], ("merge" if moves_on else "replace",)))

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
        self.run()
        self.save(name, sales)

    def cut_off(self):
        """A copy that broke off inside the last number, and is then made again."""
        name = self.pick()
        whole = self.path(name).read_bytes()
        self.drop(name, whole[:-2], {"else": ["older"]})
        self.settle("cut_off")
        self.save(name, self.of(name))

    def save_a_part(self):
        """Only a few rows, under the file's own name. A later saving is whole again."""
        name = self.pick()
        self.save(name, self.of(name))
        self.settle("overwrite")
        self.save(name, self.of(name)[:2], {"else": ["merge"]})
        self.settle("save_a_part")
        self.overwrite()

    def fix(self):
        """An amount is typed wrong, or a test sale is rung up, and the file is left so."""
        name = self.pick()
        sale = self.chance.choice(self.of(name))
        if sale.receipt in self.fixed:
            return
        written = self.change(sale, amount=1000 * next(self.numbers))
        self.save(name, self.of(name))
        self.settle("overwrite")
        amount = self.chance.choice([sale.amount, sale.amount, None])
        place = self.site.value(
            f"select source_file || ':' || source_line from stg_sales where amount = {written.amount}"
        )
        made = self.site.books.fix(place, {"amount": amount} if amount else {}, drop=not amount, why=str(sale.receipt))
        self.fixed[sale.receipt] = written, amount
        self.diary.append(f"fixed {place}: {made.change}")

    def undo(self):
        if self.fixed:
            fix = self.chance.choice([fix for fix in self.site.books.fixes().to_dicts() if fix["why"] != "-"])
            self.site.books.take_back(fix["id"])
            del self.fixed[int(fix["why"])]
            self.diary.append(f"undid {fix}")

    def alias(self):
        if self.aliases:
            self.site.books.undo_alias(self.aliases.popitem()[0])
        else:
            self.aliases[name := next(self.truth())[1]] = "another item"
            self.site.books.alias(name, "another item")
        self.diary.append(f"aliases: {self.aliases}")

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
        return self.books[receipt]

    def pick(self):
        return self.chance.choice(sorted(self.files))

    def of(self, name):
        first, last = self.files[name]
        return [sale for sale in self.books.values() if first <= sale.day <= last]

    def path(self, name):
        return self.site.home.materials / "shop/sales" / name

    def save(self, name, sales, meant=None):
        """Unless something else is meant, the file is complete for its days."""
        self.saved[name] = {sale.receipt for sale in sales}
        self.drop(name, "".join(",".join(map(str, line)) + "\n" for line in self.lines(sales)).encode(), meant)

    def lines(self, sales):
        lines = [["receipt", "date", "item", "quantity", "amount"], *([*vars(sale).values()] for sale in sales)]
        return [line[not self.is_keyed :] for line in lines]

    def drop(self, name, content, meant=None):
        self.intents[sha256(content).hexdigest()] = {"else": ["replace-days", "replace"]} | (meant or {})
        self.site.drop(f"shop/sales/{name}", content)
        self.diary.append(f"saved {name}: {len(content.splitlines()) - 1} lines")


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
