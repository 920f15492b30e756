"""Whatever files come, merging each as it comes gives the tables that merging them all again gives."""

from random import Random

import pytest

from pipeline_assets.service.deciding.answers import answer_question
from pipeline_assets_tests.site import CHANGES, HONEY, MILL, REGISTER, SCADA, delivery

NAMES = ["a.csv", "a-corrected.csv", "a-corrected-2.csv", "b.csv", "old/b.csv", "b-corrected.csv"]


def mill_line(random):
    line = delivery(random.randint(1, 4), random.randint(1, 2), random.choice([1, 1, 2, "x"]), random.randint(1, 4))
    return line if random.random() < 0.9 else line[:12] + "\n"


def honey_line(random):
    day = random.choice(["03/04/2024", "2024-04-03", "03/25/2024", "25/03/2024", "soon"])
    return f"{random.choice(['Ana', 'ana', 'Rui'])},{day},{random.choice([1, 2, '1.350', 'x'])},A,9\n"


def reading_line(random):
    turbine, power = random.choice(["T1", "T2", "SN-2", "T9"]), random.choice([1, 2, "x"])
    return f"{turbine},2024-01-0{random.randint(1, 3)}T0{random.randint(0, 1)}:00Z,{power},9\n"


def change_line(random):
    kind = random.choice(["blade", "gearbox"])
    return f"T{random.randint(1, 2)},2024-01-0{random.randint(1, 3)},{kind},,{random.choice(['GB-1', 'X-2', 'X-3'])},\n"


FEEDS = {
    "mill": {"mill1": (MILL, mill_line)},
    "honey": {"harvest-data": (HONEY, honey_line)},
    "wind": {"scada": (SCADA, reading_line), "component-changes": (CHANGES, change_line)},
}
OVERLAPS = """select count(*) from dim_turbine_configuration as one
    join dim_turbine_configuration as other using (turbine_id)
    where one.effective_from < other.effective_from and other.effective_from < one.effective_to"""


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("business", FEEDS)
@pytest.mark.long
def test_one_by_one_equals_a_rebuild(site, business, seed):
    random, files = Random(seed), {"wind/turbines/t.csv": REGISTER} if business == "wind" else {}
    for folder, (header, line) in FEEDS[business].items():
        for name in random.sample(NAMES, 5 // len(FEEDS[business])):
            files[f"{business}/{folder}/{name}"] = header + "".join(line(random) for _ in range(random.randint(2, 7)))
    for name in random.sample(list(files), len(files)):
        site.drop(name, files[name], 1.7e9 + 100 * random.randint(0, 3))
        site.build(business)
        assert business != "wind" or site.value(OVERLAPS) == 0
        for question in site.books.questions():
            answer_question(site.context(), question, random.choice(question.options).answer, always=False)
    site.build()
    tables, messages = site.tables(), site.messages()
    site.build(rebuild=True)
    assert (site.tables(), site.messages()) == (tables, messages)
