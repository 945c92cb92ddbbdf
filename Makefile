PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench figures

demo: $(VENV)/.has-core
	$(BIN)/hebbit demo

test: lint
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY picks tables by name; DATA is a folder with the public data sets that some rows need.
bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(ONLY) $(if $(DATA),--data $(DATA))

figures: $(VENV)/.has-test
	HEBBIT_KEEP_FIGURES=1 $(BIN)/pytest tests/test_docs.py -k example

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
