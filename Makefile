PYTHON ?= python3
PEER_PYTHON ?= python3.11
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
# Tests run in one process a core. More threads than cores only wait for each other.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lint docs check install-test lowest-test peers bench

demo: $(VENV)/.core
	$(BIN)/evenhand demo

test: $(VENV)/.dev
	$(ONE_THREAD) $(BIN)/pytest --numprocesses auto --dist loadgroup

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The site goes in build/site. A broken link fails it.
docs: $(VENV)/.dev
	$(BIN)/mkdocs build

check: lint docs test

# A wheel and a git URL, each in an empty environment with no extras.
install-test:
	PYTHON=$(PYTHON) .ci/install-test

# The whole suite, on the lowest version of each dependency that pyproject.toml allows.
lowest-test:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python .ci/lowest.py > .venv-lowest/pins.txt
	.venv-lowest/bin/python -m pip install --quiet --editable ".[dev]" imbalanced-learn --constraint .venv-lowest/pins.txt
	$(ONE_THREAD) .venv-lowest/bin/pytest --numprocesses auto --dist loadgroup

# The peers stay out of evenhand's environment. They need an older Python, and two need older libraries.
peers: .venv-aequitas .venv-error-parity .venv-peers

.venv-peers:
	$(PEER_PYTHON) -m venv $@ && $@/bin/python -m pip install --quiet torch==2.13.0 polars pyarrow lightgbm statsmodels \
		aif360==0.6.1 doubleml==0.11.4 equipy fairaudit==0.0.1 fairlearn fairret implicit mcgrad cvxpy

.venv-aequitas:
	$(PEER_PYTHON) -m venv $@ && $@/bin/python -m pip install --quiet aequitas==1.1.0 "pandas<3"

.venv-error-parity:
	$(PEER_PYTHON) -m venv $@ && $@/bin/python -m pip install --quiet error-parity==0.3.12 "numpy<2"

bench: $(VENV)/.dev peers
	$(BIN)/python benchmarks/speed.py $(BENCH)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q src
	touch $@

# Most of PyTorch and Spark is never imported, so Python compiles what is as it goes.
unexport PYTHONDONTWRITEBYTECODE
$(VENV)/.dev: $(VENV)/.core
	$(INSTALL) --no-compile --editable ".[dev]"
	touch $@
