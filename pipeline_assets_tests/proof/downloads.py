"""An account, and the downloads that an owner takes of it while its last lines are still pending."""

import random
from datetime import date, timedelta
from itertools import accumulate

PAYEES = ["Fuel", "Inn", "Mill", "Post", "Rent", "Seeds", "Tea", "Vet"]


class Downloads:
    """Each starts at or before the first line that was pending in the last, perhaps partway through a day."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        days = accumulate(rng.choice([0, 0, 1, 2]) for _ in range(30))
        self.booked = [
            (date(2025, 3, 1) + timedelta(day), rng.choice(PAYEES), rng.choice([-1, -1, 1]) * cents)
            for day, cents in zip(days, rng.sample(range(100, 90_000), 30), strict=True)
        ]
        self.is_newest_first, self.pending_has_balance = rng.random() < 0.5, rng.random() < 0.7
        self.texts, start = [], 0
        for end in (rng.randint(7, 10), rng.randint(17, 20)):
            settled = end - rng.randint(0, 3)
            pending = [self._as_pending(at, settled) for at in range(settled, end)]
            self.texts.append(self._text(start, self.booked[start:settled], sorted(pending, key=lambda line: line[0])))
            start = settled - rng.choice([0, 0, 1, 3])
        self.texts.append(self._text(start, self.booked[start:], []))

    def _as_pending(self, at, settled):
        day, payee, cents = self.booked[at]
        tipped, earlier = (day, payee, cents + self.random.randint(1, 99)), (self.booked[settled - 1][0], payee, cents)
        return self.random.choice([self.booked[at], tipped, earlier])

    def _text(self, start, booked, pending):
        balance, rows = 500_000 + sum(cents for _, _, cents in self.booked[:start]), []
        for at, (day, payee, cents) in enumerate([*booked, *pending]):
            balance += cents
            shown = f"{balance / 100:.2f}" if at < len(booked) or self.pending_has_balance else ""
            rows.append(f"{day},{payee},{cents / 100:.2f},{shown}\n")
        return "Date,Text,Amount,Balance\n" + "".join(rows[::-1] if self.is_newest_first else rows)
