PYTHON ?= python3
BIN := .venv/bin
ASSETS_WORKSPACE ?= cache/assets-workspace

.PHONY: run test lint assets

run: .venv/installed
	$(BIN)/surf-explorer serve $(ARGS)

test: lint
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

assets: .venv/installed-dev
	$(BIN)/surf-explorer build -w $(ASSETS_WORKSPACE) --retrain
	$(BIN)/python -m explorer.setup.shipping $(ASSETS_WORKSPACE)

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -e ".[dev,transformers,sam,distinctness,dask]"
	touch $@
