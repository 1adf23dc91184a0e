PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: install demo test check kernels test-minimums bench paper docs

install: $(VENV)/.base

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.with-%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

demo: install
	$(BIN)/smds mine sample_logs
	$(BIN)/smds report sample_logs

test: $(VENV)/.with-dev $(VENV)/.with-dask
	$(MAKE) --no-print-directory --jobs 2 check kernels
	$(BIN)/pytest -rs --numprocesses 2 --dist worksteal

check:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled once, beside the checks, rather than by each of pytest's workers.
kernels:
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -c 'import smds_cli; smds_cli.report("sample_logs")'

# The tests again, with each dependency at the lowest version that pyproject.toml allows.
test-minimums:
	$(PYTHON) -m venv --clear build/minimums
	build/minimums/bin/python -m tests.minimums > build/minimums.txt
	build/minimums/bin/pip install --quiet --constraint build/minimums.txt --editable '.[dev,dask]'
	build/minimums/bin/pytest -rs --numprocesses 2 --dist worksteal

bench: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks.speed $(SPEED)
	$(BIN)/python -m benchmarks.quality $(DATA)
	$(BIN)/python -m benchmarks.profiles $(DATA)
	$(BIN)/python -m benchmarks.ablation $(DATA)
	$(BIN)/python -m benchmarks.incidents

paper: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks.paper_smds build/paper $(firstword $(DATA))
	$(BIN)/python -m benchmarks.paper_dynaweb build/paper

docs: install
	$(BIN)/python -m tests.reference > docs/reference.md
