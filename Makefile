PYTHON ?= python3
BIN := .venv/bin
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test lint doctor programs bench

demo: .venv/installed
	$(BIN)/xnorforge demo

test:
	$(MAKE) -j2 programs lint doctor
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

# Yosys and nextpnr compile themselves on first use, which can go on beside the lint.
doctor: .venv/installed-test
	-$(BIN)/xnorforge doctor

# A few tests need IceStorm, openFPGALoader and C compilers, which pip does not have.
programs:
	command -v icebox_vlog && command -v iceprog && command -v openFPGALoader || \
	  { $(AS_ROOT) apt-get update && $(AS_ROOT) apt-get install -y fpga-icestorm openfpgaloader; }
	command -v cc && command -v arm-none-eabi-gcc && command -v riscv64-unknown-elf-gcc || \
	  { $(AS_ROOT) apt-get update && $(AS_ROOT) apt-get install -y --no-install-recommends \
	    gcc libc6-dev gcc-arm-none-eabi gcc-riscv64-unknown-elf; }

bench: .venv/installed-bench
	$(BIN)/python -m bench $(BENCH)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
