"""Synthetic sheets and statements that are true, in many layouts, and the harm that can be done to them."""

import csv
import io
import random
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import groupby

CENT = Decimal("0.01")
WORDS = [
    "Date,Item,Price,Amount,Total,Subtotal,Debit,Credit,Balance,Opening balance,Closing balance,Account,Currency",
    "Datum,Artikel,Preis,Betrag,Summe,Zwischensumme,Soll,Haben,Saldo,Anfangssaldo,Endsaldo,Konto,Währung",
    "Data,Artigo,Preço,Valor,Total,Subtotal,Débito,Crédito,Saldo,Saldo inicial,Saldo final,Conta,Moeda",
    "Date,Article,Prix,Montant,Total,Sous-total,Débit,Crédit,Solde,Solde initial,Solde final,Compte,Devise",
    # Nothing here knows Finnish, but for these three labels.
    "Päivä,Tuote,Price,Summa,Total,Subtotal,Veloitus,Hyvitys,Tilanne,Opening balance,Closing balance,Tili,Valuutta",
]
NAMES = [
    "day",
    "item",
    "price",
    "amount",
    "total",
    "subtotal",
    "debit",
    "credit",
    "balance",
    "opening",
    "closing",
    "account",
    "currency",
]
ITEMS = ["Rye", "Bun", "Jam", "Tea", "Flour", "Salt", "Eggs", "Milk", "Oil", "Rice", "Figs", "Soap", "Wax", "Yeast"]
HARMS = ["drop", "double", "mistype", "flip", "cut"]


@dataclass(frozen=True)
class Row:
    cells: dict
    amount: Decimal | None = None
    """None for a row that is no record."""
    is_shown_by_a_claim: bool = True


class Paper:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.words = dict(zip(NAMES, chance.choice(WORDS).split(","), strict=True))
        self.delimiter, self.marks = chance.choice(
            [(",", ("", ".")), (",", (",", ".")), (";", (".", ",")), (";", (" ", ",")), ("\t", ("'", "."))]
        )
        self.negative = chance.choice(["-{}", "-{}", "({})", "{}-"])
        self.date_format = chance.choice(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y"])
        self.is_split = self.may_be_unproved = False
        self.columns, self.rows = chance.choice([self._sheet, self._statement, self._statement, self._with_ends])()

    def text(self, rows=None):
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self.delimiter, lineterminator="\n")
        writer.writerow(self.words[name] for name in self.columns)
        for row in self.rows if rows is None else rows:
            cells = row.cells | ({} if row.amount is None else self._amount_cells(row.amount))
            writer.writerow(self._written(cells.get(name, "")) for name in self.columns)
        return out.getvalue()

    def harmed(self, harm):
        """Its rows with one line harmed where a claim can show it. None if it has no such line."""
        places = [at for at, row in enumerate(self.rows) if row.amount and row.is_shown_by_a_claim]
        if not places:
            return None
        row = self.rows[at := self.chance.choice(places)]
        if harm == "cut":  # Nothing shows a cut at the end of a chain, or just below a subtotal.
            return None if "balance" in self.columns or self.rows[at - 1].amount is None else self.rows[:at]
        wrong = self.chance.choice([row.amount * 10, row.amount + 9, row.amount - 100])
        instead = {"drop": [], "double": [row, row], "mistype": [replace(row, amount=wrong)]}
        return [*self.rows[:at], *instead.get(harm, [replace(row, amount=-row.amount)]), *self.rows[at + 1 :]]

    def _amount_cells(self, amount):
        return {"credit" if amount > 0 else "debit": abs(amount)} if self.is_split else {"amount": amount}

    def _written(self, value):
        if isinstance(value, date):
            return value.strftime(self.date_format)
        if not isinstance(value, Decimal):
            return value
        digits = f"{abs(value):,.2f}".translate({ord(","): self.marks[0], ord("."): self.marks[1]})
        return self.negative.format(digits) if value < 0 else digits

    def _days(self):
        return sorted(
            date(2025, 3, 13) + timedelta(self.chance.randrange(9)) for _ in range(self.chance.randint(12, 40))
        )

    def _money(self, most=2000):
        return self.chance.randint(150, most * 100) * CENT

    def _sheet(self):
        """Each line is rounded, and each total is of the lines before they were."""
        chance, lines = self.chance, []
        is_rounded, layout = chance.random() < 0.5, chance.choice(["total", "on top", "subtotals", "currencies"])
        for day in self._days():
            exact = self._money() * (Decimal("1.077") if is_rounded else 1) * (-1 if chance.random() < 0.1 else 1)
            cells = {"day": day, "item": chance.choice(ITEMS), "price": self._money(50)}
            lines.append(
                (Row(cells | {"currency": chance.choice(["EUR", "USD"])}, exact.quantize(CENT, ROUND_HALF_UP)), exact)
            )

        def total(label, of, **cells):
            mean = sum(row.cells["price"] for row, _ in of) / len(of)
            figures = {"amount": sum(exact for _, exact in of).quantize(CENT), "price": mean.quantize(CENT)}
            return Row({place: self.words[label], **figures, **cells})

        place, rows, columns = (
            chance.choice(["day", "item"]),
            [row for row, _ in lines],
            ["day", "item", "price", "amount"],
        )
        if layout == "currencies":
            of = {code: [line for line in lines if line[0].cells["currency"] == code] for code in ("EUR", "USD")}
            return [*columns, "currency"], rows + [
                total("total", own, currency=code) for code, own in of.items() if own
            ]
        if layout == "subtotals":
            days = [list(own) for _, own in groupby(lines, lambda line: line[0].cells["day"].day // 3)]
            rows = [row for own in days for row in [*(row for row, _ in own), total("subtotal", own)]]
        return columns, [total("total", lines), *rows] if layout == "on top" else [*rows, total("total", lines)]

    def _movements(self):
        self.is_split = self.chance.random() < 0.4
        days = self._days()
        signs = [1, -1, *(self.chance.choice([1, -1, -1]) for _ in days[2:])]
        rows = [
            Row({"day": d, "item": self.chance.choice(ITEMS)}, s * self._money())
            for d, s in zip(days, signs, strict=True)
        ]
        return ["day", "item", *(["debit", "credit"] if self.is_split else ["amount"])], rows

    def _statement(self):
        chance = self.chance
        columns, rows = self._movements()
        layout = chance.choice(["plain", "any order", "day's last", "account", "currency"])
        accounts = {"account": ["Main", "Savings"], "currency": ["EUR", "USD"]}.get(layout, [""])
        balances = {account: self._money(9000) for account in accounts}
        for at, row in enumerate(rows):
            balances[account := accounts[at % 5 % len(accounts)]] += row.amount
            is_last = at + 1 == len(rows) or rows[at + 1].cells["day"] != row.cells["day"]
            row.cells.update(
                {layout: account, "balance": balances[account] if is_last or layout != "day's last" else ""}
            )
        for account in accounts:  # A chain doesn't prove its own ends.
            own = [at for at, row in enumerate(rows) if row.cells[layout] == account]
            ends = {rows[at].cells["day"] for at in (own[0], own[-1])}
            for at in (at for at in own if rows[at].cells["day"] in ends):
                rows[at] = replace(rows[at], is_shown_by_a_claim=False)
        if layout == "any order":
            rows.sort(key=lambda row: (row.cells["day"], chance.random()))
        self.may_be_unproved = layout == "day's last"
        return [*columns, "balance", *[layout] * (len(accounts) > 1)], rows[:: chance.choice([1, -1])]

    def _with_ends(self):
        columns, rows = self._movements()
        opening = self._money(9000)
        closing = opening + sum(row.amount for row in rows)
        first, last = (
            Row({"item": self.words[end], **self._amount_cells(figure)})
            for end, figure in [("opening", opening), ("closing", closing)]
        )
        return columns, self.chance.choice([[first, *rows, last], [last, *rows[::-1], first], [first, last, *rows]])
