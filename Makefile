PYTHON ?= python3
BIN := .venv/bin
# Compiled modules halve every command's start-up.
unexport PYTHONDONTWRITEBYTECODE
export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: run ui serve test test-long test-sources test-ui test-install simulate lint docs bench race pins

run: .venv/ready  ## Build every business from materials/
	$(BIN)/pipeline run

ui: .venv/ready  ## Serve Dagster's web UI
	$(BIN)/pipeline ui

serve: run  ## Serve the owner's app, and print a link to the mills
	$(BIN)/pipeline invite mill Owner
	$(BIN)/pipeline serve

test: .venv/ready
	$(BIN)/pytest -n auto --dist worksteal

test-long: .venv/ready
	$(BIN)/pytest -n auto --dist worksteal -m long

test-sources: .venv/ready  ## Needs rclone on PATH
	$(BIN)/pytest -n auto --dist loadfile -m sources

test-ui: .venv/ready  ## Needs chromium on PATH
	$(BIN)/pytest -m ui

test-install: .venv/ready  ## Installs the wheel, and the git repository, into clean environments
	$(BIN)/pytest -m install

simulate: .venv/ready  ## Holds the merge to an owner's true books
	$(BIN)/python -m pipeline_assets_tests.merge.owner 200

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/ready  ## Write the data dictionary in materials/
	PIPELINE_HOME=. $(BIN)/pipeline dictionary

bench: .venv/ready
	$(BIN)/python -m benchmarks

race: .venv/ready  ## Against dbt and SQLMesh, which it installs in a cache of its own
	$(BIN)/python -m benchmarks.race --repeat 3

pins: .venv/ready
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -o requirements.txt

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	touch $@
