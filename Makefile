PYTHON ?= python3
BIN := .venv/bin
ASSETS_WORKSPACE ?= cache/assets-workspace

.PHONY: run test lint lint-script assets

run: .venv/installed
	$(BIN)/surf-explorer serve $(ARGS)

# The test processes share the cores, so their idle threads must not spin.
test: lint
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev lint-script
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Only contributors' checks of assets/script need Node, so they are skipped without it, but not in CI.
lint-script:
ifeq ($(CI)$(shell command -v npm),)
	@echo "Skipping the script's checks: install Node 20 or later to run them."
else
	test node_modules -nt package-lock.json || npm ci --no-audit --no-fund
	npm run --silent lint
	BUNDLES=cache/bundles npm run --silent bundle
	@diff -rq cache/bundles assets/bundles || (echo "Run: npm run bundle" && false)
endif

assets: .venv/installed-dev
	$(BIN)/surf-explorer build -w $(ASSETS_WORKSPACE) --retrain
	$(BIN)/python -m explorer.cli.ship $(ASSETS_WORKSPACE)

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -e ".[dev,transformers,dask]"
	touch $@
