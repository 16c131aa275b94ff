PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint e2e bench bench-cluster bench-search fuzz pins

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
	$(BIN)/shellcheck webhook/contract/wrapper/*.sh .ci/run tests/cluster/deploy tests/cluster/lab tests/cluster/run

# More workers than a small machine has cores, since many tests wait for a process.
test: lint
	$(BIN)/pytest -q -n 4 --dist loadfile --ignore tests/cluster

e2e: .venv/installed
	tests/cluster/run

bench: .venv/installed
	$(BIN)/python -m benchmarks.collector
	$(BIN)/python -m benchmarks

bench-cluster: .venv/installed
	tests/cluster/lab up
	tests/cluster/deploy build && tests/cluster/deploy image && \
	tests/cluster/lab exec $(BIN)/python -m benchmarks latency overhead pruning; \
	status=$$?; tests/cluster/lab down; exit $$status

# In a virtualenv of its own, since Optuna and scikit-learn are no dependencies of ours.
bench-search:
	set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(PYTHON) -m venv "$$fresh"; \
	"$$fresh/bin/pip" install --quiet . optuna scikit-learn; \
	OMP_NUM_THREADS=1 "$$fresh/bin/python" -m benchmarks.search

# The newest versions that pyproject.toml allows, for the image.
pins:
	set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(PYTHON) -m venv "$$fresh"; \
	"$$fresh/bin/pip" install --quiet --no-compile .; \
	"$$fresh/bin/pip" freeze --exclude trialhook >constraints.txt

fuzz: .venv/installed
	$(BIN)/pip install --quiet 'atheris>=3'
	$(BIN)/python -m tests.fuzz
