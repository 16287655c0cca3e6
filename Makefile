PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-models lint docs bench

demo: $(INSTALLED)
	$(BIN)/pamir-sql demo
	$(BIN)/pamir-sql report --out warehouse/report.html
	$(BIN)/pamir-sql dbt build
	@echo "The report is warehouse/report.html. For the pamir-sql command: . $(BIN)/activate"

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# LightGBM, XGBoost, CatBoost and optbinning are heavy, so they get an environment of their own.
test-models: .venv-models/.installed
	.venv-models/bin/pytest tests/models/libraries

.venv-models/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-models
	.venv-models/bin/python -m pip install --quiet --editable ".[test-models]"
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --processes 0 sql dbt_project

# Writes the schema reference in docs/sql.md from a new warehouse.
docs: $(INSTALLED)
	$(BIN)/python tests/schema_reference.py

# Needs Python 3.12 or later, for the peers. ONLY="protocols frames" runs some of the suites.
bench:
	$(PYTHON) -m benchmarks $(ONLY)

$(INSTALLED): pyproject.toml
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Needs Python 3.11 or later')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m pip install --quiet --upgrade --target .venv/duckdb-1.4 "duckdb==1.4.*" pytz
	touch $@
