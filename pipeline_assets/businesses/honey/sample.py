"""Two synthetic quarters at six collection points, each with its own way of keeping a sheet."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from random import Random

from .business import POUND_KG

STANDARD = "beekeeper_name,collection_date,weight_kg,quality_grade,price_paid_mzn"
SHORT_IN_POUNDS = "beekeeper,date,weight_lbs,grade,price"
WORDED_IN_POUNDS = "Name,Date,Lbs,Quality,Price (MZN)"
PORTUGUESE = "nome,data,peso_kg,qualidade,preço"
POINTS = {
    "gorongosa-north": (STANDARD, "%Y-%m-%d"),
    "gorongosa-south": (STANDARD, "%d/%m/%Y"),
    "buzi": (SHORT_IN_POUNDS, "%d/%m/%Y"),
    "dondo": (SHORT_IN_POUNDS, "%Y-%m-%d"),
    "chibabava": (WORDED_IN_POUNDS, "%d %b %Y"),
    "marromeu": (PORTUGUESE, "%d/%m/%Y"),
}
GIVEN_NAMES = ["Amélia", "Ana", "Armando", "Conceição", "Fátima", "João", "Lúcia", "Manuel", "Rui", "Tomás"]
SURNAMES = ["Chissano", "Cossa", "Macuácua", "Mondlane", "Sitoe", "Tembe"]
METICAIS_PER_KG = {"A": 300, "B+": 270, "B": 240, "C": 180}


def files() -> Iterator[tuple[str, str]]:
    random = Random(4)
    everyone = [f"{given} {surname}" for given in GIVEN_NAMES for surname in SURNAMES]
    for point, (header, date_format) in POINTS.items():
        beekeepers = random.sample(everyone, random.randint(7, 12))
        for quarter, grades in ((3, ["A", "B", "B", "C"]), (4, ["A", "B+", "B", "C"])):
            days = sorted(
                date(2024, 3 * quarter - 2, 1) + timedelta(random.randrange(90)) for _ in range(4 * len(beekeepers))
            )
            rows = []
            for day in days:
                kilograms, grade = round(random.uniform(4, 38), 1), random.choice(grades)
                weight = f"{kilograms / POUND_KG:.1f}" if "lbs" in header.lower() else f"{kilograms}"
                paid = f"{kilograms * METICAIS_PER_KG[grade]:.2f}"
                rows.append([random.choice(beekeepers), day.strftime(date_format), weight, grade, paid])
            rows[3][3] = "null"
            if quarter == 3 and point in ("buzi", "gorongosa-north"):
                rows[8][2] = "null"
                rows.insert(6, rows[5])
            if quarter == 4 and point == "marromeu":
                rows[11][1] = "31/11/2024"
            if point == "dondo":
                pounds, meticais = (sum(Decimal(row[at]) for row in rows) for at in (2, 4))
                rows.append(["Total", "", str(pounds), "", str(meticais)])
            yield f"harvest-data/{point}-q{quarter}.csv", "\n".join([header, *map(",".join, rows)]) + "\n"
