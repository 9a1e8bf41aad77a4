PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The extra that matches this machine's NVIDIA driver; empty without one.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA[A-Z ]* Version: *\(1[23]\)\..*/cuda\1/p')
TEST_CUDA := $(or $(CUDA),$(if $(filter Linux,$(shell uname -s)),cuda-compile))
comma := ,

.PHONY: demo test test-cuda benchmark

demo: $(VENV)/.run
	$(BIN)/gpu-mdsfs select example --out demo --force $(if $(CUDA),--device cuda)
	$(BIN)/gpu-mdsfs predict demo example > demo/example.tsv
	@head -n 4 demo/example.tsv

test: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto --maxprocesses 4 $(PYTEST_OPTIONS)

test-cuda: $(VENV)/.test
	$(BIN)/pytest tests/cuda/test_kernels.py -n 2 $(PYTEST_OPTIONS)

benchmark: $(VENV)/.test
	$(BIN)/python -m benchmarks.search $(if $(DATA),--data $(DATA)) $(if $(CUDA),--device cuda)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(CUDA),[$(CUDA)])'
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test$(if $(TEST_CUDA),$(comma)$(TEST_CUDA))]' $(PINS)
	touch $@
