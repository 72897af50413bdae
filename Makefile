# `make demo` and `make test` set up all they need, in .venv and build/.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
X265 := $(CURDIR)/build/x265
CPP := $(shell find cpp third_party -name '*.cpp' -o -name '*.hpp' -o -name '*.h')
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(shell find cpp third_party -type f)
export PATH := $(BIN):$(CURDIR)/build/oracles/bin:$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo test lint test-cpp test-python format bench fuzz clean

demo: .venv/installed
	kinetrace demo --report kinetrace-demo/report.html

test: lint test-cpp test-python

lint: .venv/installed .venv/tools
	ruff check .
	ruff format --check .
	mypy
	lint-imports
	clang-format --dry-run --Werror $(CPP)

test-cpp: .venv/installed
	cmake -S . -B build/sanitize -G Ninja -DKINETRACE_PYTHON=OFF -DKINETRACE_TESTS=ON \
	  -DKINETRACE_SANITIZE=ON -DKINETRACE_WERROR=ON -DKINETRACE_X265_BUILD="$(X265)"
	cmake --build build/sanitize
	ctest --test-dir build/sanitize --output-on-failure --no-tests=error

test-python: .venv/installed .venv/tools build/oracles/bin
	pytest --numprocesses=2 --dist=loadfile

bench: .venv/installed .venv/tools build/oracles/bin
	python -m bench.speed
	python -m bench.accuracy
	python -m bench.papers

fuzz: .venv/installed .venv/tools build/oracles/bin
	python tests/fuzz_parser.py

format: .venv/tools
	ruff check --fix .
	ruff format .
	clang-format -i $(CPP)

clean:
	rm -rf .venv build dist

.venv/created:
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet 'pip>=25.1'
	touch $@

.venv/builders: pyproject.toml | .venv/created
	"$(BIN)/python" -m pip install --quiet --group build
	touch $@

.venv/tools: pyproject.toml | .venv/created
	"$(BIN)/python" -m pip install --quiet --group dev
	touch $@

.venv/installed: $(BUILD_INPUTS) .venv/builders
	@echo "Building kinetrace. The first time, x265 takes a few minutes."
	"$(BIN)/python" -m pip install --quiet --no-build-isolation --editable . -C build-dir=build/python \
	  -C cmake.define.KINETRACE_WERROR=$(if $(CI),ON,OFF) -C cmake.define.KINETRACE_X265_BUILD="$(X265)"
	touch $@

build/oracles/bin: tests/fetch-oracles
	tests/fetch-oracles build/oracles
	touch -c $@
