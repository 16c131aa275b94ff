PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint e2e bench fuzz

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

demo: .venv/installed
	@$(BIN)/python examples/demo/run.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shellcheck webhook/mutations/wrapper.sh .ci/run tests/cluster/deploy tests/cluster/lab tests/cluster/run

test: lint
	$(BIN)/pytest -q -n auto --ignore tests/cluster

e2e: .venv/installed
	tests/cluster/run
