"""A synthetic month of dye batches. Humidity, the line and the operator drive failures; nothing else does."""

import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from random import Random

HUMIDITY_LOG_ODDS_PER_POINT = 0.05
FIRST_DAY, DAYS, BATCHES_PER_LINE = date(2025, 1, 15), 30, 297
FORMULAS = ["PMS-186", "PMS-286", "PMS-348", "PMS-432", "PMS-1235", "PMS-2145", "PMS-2685", "PMS-7421"]
OPERATORS = {"OP-001": -0.5, "OP-002": 0.1, "OP-003": -0.45, "OP-004": 0.15, "OP-005": 0.1, "OP-006": 0.2}
LINES = {1: 0.45, 2: -0.15, 3: -0.2}
HEADER = (
    "batch_id,line_number,fabric_type,dye_formula,temperature,humidity,chemical_concentration,"
    "color_match_score,pass_fail,operator_id,timestamp"
)
SLIPS = {4: (0, "X-17"), 11: (4, "850.0"), 18: (10, "2025-02-30T08:00:00"), 25: (5, "140")}
"""For some days, a column and the bad value that one batch has in it."""


def files() -> Iterator[tuple[str, str]]:
    random = Random(3)
    for number in range(DAYS):
        day, damp = FIRST_DAY + timedelta(number), random.uniform(60, 72)
        batches = [_batch(random, day, line, n, damp) for n in range(1, BATCHES_PER_LINE + 1) for line in LINES]
        if number in SLIPS:
            batches[100][SLIPS[number][0]] = SLIPS[number][1]
        name = f"batch-data-{day}.csv" if number else "batch-data-full.csv"
        yield f"batches/{name}", "\n".join([HEADER, *map(",".join, batches)]) + "\n"


def _batch(random: Random, day: date, line: int, number: int, damp: float) -> list[str]:
    at = datetime.combine(day, time()) + timedelta(seconds=int((number - random.random()) * 86_400 / BATCHES_PER_LINE))
    operator = random.choice(list(OPERATORS))
    fabric = "polyester" if random.random() < 0.7 - line / 10 else "cotton_blend"
    humidity, celsius = damp + random.uniform(-16, 16), random.uniform(70, 95)
    log_odds = -2.35 + LINES[line] + OPERATORS[operator] + HUMIDITY_LOG_ODDS_PER_POINT * (humidity - 66)
    failed = random.random() < 1 / (1 + math.exp(-log_odds))
    passing, failing = ((0.3, 1.9), (2.1, 5.5)) if fabric == "polyester" else ((95.2, 99.8), (80, 94.8))
    return [
        f"L{line}-{day:%Y%m%d}-{number:03}",
        str(line),
        fabric,
        random.choice(FORMULAS),
        f"{celsius * 9 / 5 + 32 if line == 1 else celsius:.1f}",
        "" if line == 3 and random.random() < 0.15 else f"{humidity:.0f}",
        f"{random.uniform(2, 8):.1f}",
        f"{random.uniform(*failing if failed else passing):.1f}",
        "fail" if failed else "pass",
        operator,
        at.isoformat(),
    ]
