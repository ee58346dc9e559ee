PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
# One thread a test process: two processes then fill two cores.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --quiet

.PHONY: demo test test-all test-slow test-cuda lint bench

demo: $(VENV)/.train
	$(BIN)/panosynth generate rooms -o demo/cache --count 200 --size 128x64
	$(BIN)/panosynth inspect demo/cache --html demo/cache.html
	$(BIN)/panotrain fit demo/cache -o demo/run --recipe demo
	$(BIN)/panotrain evaluate demo/run demo/cache --html demo/report.html
	@echo "Open demo/cache.html for the data, and demo/report.html for the predictions."

test: lint
	$(PYTEST) --numprocesses auto --maxprocesses 8 -m "not slow"

test-slow: $(VENV)/.dev
	$(PYTEST) --numprocesses 2 --dist loadfile -m slow

test-all: test test-slow

test-cuda: $(VENV)/.dev
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('No CUDA device.')"
	$(BIN)/pytest --quiet -m cuda
	$(BIN)/python -m benchmarks networks training

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(SUITES) $(if $(PAGE),--page $(PAGE))

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.train: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[train]"
	@touch $@

$(VENV)/.dev: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[train,onnx,dev]"
	@touch $@

# litdata declares torchvision, which it does not need here and which would replace torch.
$(VENV)/.bench: $(VENV)/.dev
	$(INSTALL) --editable ".[bench]"
	$(INSTALL) --no-deps litdata
	@touch $@
