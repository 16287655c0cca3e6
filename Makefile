PYTHON ?= python3
BIN := .venv/bin

# uv installs in a tenth of pip's time. It does not read pip's settings, such as a company's own
# index, so pip takes over where uv fails.
install = UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python $(1)/bin/python $(2) \
	|| $(BIN)/python -m pip --python $(1)/bin/python install --quiet $(2)

.PHONY: demo test test-models lint docs bench

demo: .venv/.runs
	@$(BIN)/pamir-sql demo --report warehouse/report.html
	@echo "To get the command pamir-sql in this shell: . $(BIN)/activate"

test: .venv/.installed
	$(BIN)/python -m compileall -q pamir_sql
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# LightGBM, XGBoost, CatBoost and optbinning are heavy, so they get an environment of their own.
test-models: .venv-models/.installed
	.venv-models/bin/pytest tests/models/libraries

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --processes 0 sql dbt_project

# Writes the schema reference, docs/schema.md, from a new warehouse.
docs: .venv/.installed
	$(BIN)/python tests/schema_reference.py

# Needs Python 3.12 or later, for the peers. ONLY="protocols frames" runs some of the suites.
bench:
	$(PYTHON) -m benchmarks $(ONLY)

$(BIN)/uv:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Needs Python 3.11 or later')"
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.runs: pyproject.toml | $(BIN)/uv
	@$(call install,.venv,--editable .)
	@touch $@

# The tests start hundreds of processes, each of which might otherwise compile its imports.
.venv/.installed: pyproject.toml | $(BIN)/uv
	$(call install,.venv,--compile --editable ".[dev]")
	$(call install,.venv,--upgrade --target .venv/duckdb-1.4 "duckdb==1.4.*" pytz)
	touch $@ .venv/.runs

.venv-models/.installed: pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv --without-pip .venv-models
	$(call install,.venv-models,--compile --editable ".[test-models]")
	touch $@
