PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench

demo: $(VENV)/with-core
	$(BIN)/sqlkpi demo
	@echo "To put sqlkpi on your PATH for those, first run: . $(BIN)/activate"

test: $(VENV)/with-test
	$(BIN)/pytest -n auto --dist loadgroup $(ARGS)

lint: $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

# Each further name is an extra in pyproject.toml.
$(VENV)/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[$*]'
	touch $@
