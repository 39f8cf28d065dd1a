PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt

.PHONY: run test lint benchmarks constraints

run: $(VENV)/runnable
	$(BIN)/phonotrace run -j 16

test: $(VENV)/installed
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/installed
	$(INSTALL) -e '.[benchmarks]'
	$(BIN)/python benchmarks/run.py

# Pins the development versions again, for every supported Python.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--quiet pyproject.toml -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

# Only what a run needs.
$(VENV)/runnable: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

# That, and the tools for development.
$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[dev]'
	touch $@ $(VENV)/runnable
