# `make demo` and `make test` set up all that they need: see docs/testing.md.

PYTHON ?= python3
VENV ?= .venv
MUTANTS ?= 3000
BOARD ?= raspberrypi2
MODEL ?= examples/digits/digits.tflite
INPUT ?= examples/digits/seven.png
LABELS ?= $(if $(filter file,$(origin MODEL)),examples/digits/labels.txt)
# Passed through the environment, so that any file name stays one word of the command.
export BOARD MODEL INPUT LABELS

BIN := $(VENV)/bin
FOLDERS := boards cli cross delegates runtime toolchains
C_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h')
PYTEST := -q -n auto
EMULATED := $(PYTEST) -m "not slow" --mutants 100

# Installs the Debian packages behind the given names of cross/requirements.py, if any is missing.
system = @command=$$($(PYTHON) -m cross.requirements $(1)) && { [ -z "$$command" ] || { echo "$$command"; sh -c "$$command"; }; }

.PHONY: demo bench test test-host test-emulated test-sanitized lint format native setup tools clean
.NOTPARALLEL:

demo: native
	$(call system,mmdebstrap qemu-arm)
	$(BIN)/armlet run "$$MODEL" --input "$$INPUT" $${LABELS:+--labels "$$LABELS"} --board "$$BOARD"

MODELS ?= examples/digits/digits.tflite
bench: native
	$(call system,$(if $(BOARD),mmdebstrap qemu-arm))
	$(BIN)/python benchmarks/against_tflite_runtime.py $(MODELS) $${BOARD:+--board "$$BOARD"}

test: test-host test-emulated

test-host: setup
	$(BIN)/pytest $(PYTEST) --dist loadgroup

# Between them these cover every kind of core, both Pythons and both compilers, and every test meets NEON.
# The last needs only a sample, since the host runs the same portable kernels.
test-emulated: setup
	$(BIN)/armlet test --board raspberrypi2 $(EMULATED) --shard 1/2
	$(BIN)/armlet test --board beaglebone-black --distribution trixie --toolchain gcc $(EMULATED) --shard 2/2
	$(BIN)/armlet test --board sama5d3 $(EMULATED) --shard 1/9

test-sanitized: setup
	$(BIN)/python -m tests.sanitized $(PYTEST) tests/delegates/neon tests/fuzz --mutants $(MUTANTS)

lint: tools build/typing/armlet
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_FILES) </dev/null

format: tools
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_FILES)

native: $(VENV)/installed
	$(BIN)/python -m cross.native

setup: native tools
	$(call system,mmdebstrap qemu-arm qemu-system-arm arm-linux-gnueabihf-gcc ssh)

tools: $(VENV)/tools-installed

clean:
	rm -rf build dist *.egg-info delegates/*/*.so

$(VENV)/installed: pyproject.toml setup.py
	$(call system,venv cc)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --quiet --editable '.[host]'
	touch $@

$(VENV)/tools-installed: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --group dev
	touch $@

# mypy does not follow setuptools' mapping of folders to packages, but it follows links.
build/typing/armlet:
	mkdir -p $@
	ln -s $(addprefix ../../../,$(FOLDERS)) $@
