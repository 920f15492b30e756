"""A true file is never held, and a harmed one is never proved. PROOF_SEEDS=200 tries more than the usual few."""

import os

import pytest

from pipeline_assets import Books
from pipeline_assets_tests.proof.downloads import Downloads
from pipeline_assets_tests.proof.papers import HARMS, Paper
from pipeline_assets_tests.proof.test_balances import BANK

SEEDS = range(int(os.environ.get("PROOF_SEEDS", 10)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.long
def test_a_whole_file_counts_and_harm_is_caught(site, seed):
    paper = Paper(seed)
    Books.new(site.root, "shop", [site.write("paper.csv", paper.text())])
    site.build("shop")
    [(status, proof, detail)] = site.rows("select status, proof, proof_detail from raw_files")
    assert status == "loaded", detail
    assert proof == "proved" or (paper.may_be_unproved and "unbroken" in detail), detail
    assert site.value("select count(*) from stg_paper") == sum(row.amount is not None for row in paper.rows)

    harmed = {harm: rows for harm in HARMS if (rows := paper.harmed(harm))}
    for harm, rows in harmed.items():
        site.drop(f"shop/paper/{harm}.csv", paper.text(rows))
    site.build("shop")
    proofs = dict(site.rows("select parse_filename(source_file, true), proof from raw_files"))
    # A file that is cut short may have lost its claims too.
    assert proofs.pop("cut", None) != "proved"
    assert {harm for harm in harmed if proofs.get(harm, "contradicted") != "contradicted"} == set()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.long
def test_downloads_with_pending_lines_end_as_booked_if_each_is_merged(site, seed):
    account = Downloads(seed)
    site.declare(BANK.format('withdraws="by period",' * (seed % 2)))
    for at, text in enumerate(account.texts):
        site.load("shop/bank", (f"download-{at}.csv", text))
        while site.held():
            site.answer("merge")
    counted = site.rows("select date, text, amount * 100 from stg_bank")
    assert (set(counted) ^ set(account.booked), len(counted), site.messages("balance_continues")) == (set(), 30, [])
