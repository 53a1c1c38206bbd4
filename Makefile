# Every target sets up what it needs in .venv. Only Python 3.11 or later and a C++ compiler must be there already.
PYTHON ?= python3
VENV ?= .venv

NATIVE_SOURCES := CMakeLists.txt $(shell find src -name '*.cpp' -o -name '*.h' -o -name CMakeLists.txt)
CPP_FILES := $(shell find $(wildcard src tests benchmarks) -name '*.cpp' -o -name '*.h' -o -name '*.cu')

.PHONY: install demo test digests dist package-check bench-check exporters-check fronts-check hosts-check cuda12-check gpu-check lint format clean

install: $(VENV)/.installed

demo: $(VENV)/.installed
	$(VENV)/bin/python examples/demo.py

test: $(VENV)/.installed
	$(VENV)/bin/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal

# Only for a change that means to alter the bits of results.
digests: $(VENV)/.installed
	$(VENV)/bin/python tests/digests/renew.py

# auditwheel checks what the wheel links to, and gives it the oldest manylinux tag that it can honour.
DIST ?= dist
dist: $(VENV)/.builders
	rm -rf build/untagged
	$(VENV)/bin/python -m build --outdir build/untagged
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair --wheel-dir $(DIST) build/untagged/*.whl
	mv build/untagged/*.tar.gz $(DIST)

# Installs a wheel, an sdist and the last commit, each in a new environment. Needs qemu-user and Icarus Verilog.
package-check: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -m package

# Runs each CPU simulator's adapter against its real SDK, and opens the report in Chromium, which must be installed.
bench-check: export QLOCKSTEP_BENCH_HOME = $(abspath build/sdks)
bench-check: $(VENV)/.installed build/sdks/.installed
	$(VENV)/bin/python -m pytest -m sdks

# Sends random circuits through the exporters of Cirq, PennyLane, Braket and pytket. `make test` covers Qiskit's.
exporters-check: export QLOCKSTEP_EXPORTERS_PYTHON = $(abspath build/exporters/bin/python)
exporters-check: $(VENV)/.installed build/exporters/.installed
	$(VENV)/bin/python -m pytest -m exporters tests/exporters

# Tests the front ends for Cirq and PennyLane against those libraries' own simulators, and runs pl-device-test.
fronts-check: $(VENV)/.installed build/fronts/.installed
	build/fronts/bin/python -m pytest --numprocesses 2 --dist worksteal -m fronts \
		tests/fronts tests/test_examples.py tests/test_shell_examples.py

# Runs ranks over TCP under MPICH and under Debian's Open MPI. As root, each half of them has a network of its own.
hosts-check: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -m hosts tests/ranks/test_hosts.py

# Compiles the CUDA kernels with the extra cuda12, for its oldest GPU.
cuda12-check: build/cuda12/.installed
	QLOCKSTEP_TEST_ARCHITECTURES=70 build/cuda12/bin/python -m pytest -k "spill or compile or fused or cupy" \
		tests/hardware/test_nvrtc.py tests/hardware/test_gpu.py tests/engines/frames/test_cuda.py

# Needs no network: it builds against the packages that $(PYTHON) already has, and installs nothing into it.
gpu-check:
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-index --no-deps --no-build-isolation --upgrade \
		--target build/gpu-check .
	PYTHONPATH="build/gpu-check:$$PYTHONPATH" $(PYTHON) benchmarks/gpu_check.py $(ARGS)

lint: $(VENV)/.installed $(VENV)/.linters
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/clang-format --dry-run --Werror $(CPP_FILES)
	$(VENV)/bin/lint-imports

format: $(VENV)/.linters
	$(VENV)/bin/ruff check --fix-only .
	$(VENV)/bin/ruff format .
	$(VENV)/bin/clang-format -i $(CPP_FILES)

clean:
	rm -rf .venv build dist .*_cache

# Prints the requirements at a place in pyproject.toml, one a line.
requirements = $(VENV)/bin/python -c \
	'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")'

# The build tools live in the environment, not in a fresh one for each build, so a rebuild compiles only what changed.
$(VENV)/.builders: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: set PYTHON=...")'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(call requirements,["build-system"]["requires"]) > $@.txt
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $@.txt build cmake ninja "setuptools>=70.1" \
		'auditwheel; sys_platform == "linux"' 'patchelf; sys_platform == "linux"'
	touch $@

$(VENV)/.installed: $(VENV)/.builders $(NATIVE_SOURCES)
	@echo "Installing the dependencies and compiling the kernels. The first time takes a few minutes."
	PATH="$(abspath $(VENV))/bin:$$PATH" $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check \
		--no-build-isolation --editable '.[test]'
	touch $@

$(VENV)/.linters: $(VENV)/.builders
	$(call requirements,["project"]["optional-dependencies"]["lint"]) > $@.txt
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $@.txt
	touch $@

$(VENV)/.bench-test: pyproject.toml | $(VENV)/.installed
	$(call requirements,["project"]["optional-dependencies"]["bench-test"]) > $@.txt
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $@.txt
	touch $@

# Braket pins a cloudpickle that is older than ours, so the exporters cannot live in $(VENV).
build/exporters/.installed: tests/exporters/writers/requirements.txt | $(VENV)/.bench-test
	$(VENV)/bin/python -m venv --clear --without-pip $(@D)
	$(VENV)/bin/python -m uv pip install --quiet --python $(@D)/bin/python -r $<
	touch $@

# Cirq needs an mpmath that is older than the one in $(VENV). All that this environment lacks comes from there.
site_packages = "$$($(1)/bin/python -c 'import site; print(site.getsitepackages()[0])')"
build/fronts/.installed: tests/fronts/requirements.txt | $(VENV)/.installed
	$(VENV)/bin/python -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile -r $<
	echo "import site; site.addsitedir('"$(call site_packages,$(VENV))"')" > $(call site_packages,$(@D))/base.pth
	touch $@

build/cuda12/.installed: pyproject.toml | $(VENV)/.installed
	$(VENV)/bin/python -m venv --clear $(@D)
	$(call requirements,["project"]["optional-dependencies"]["cuda12"]) > $@.txt
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile -r $@.txt
	echo "import site; site.addsitedir('"$(call site_packages,$(VENV))"')" > $(call site_packages,$(@D))/base.pth
	touch $@

build/sdks/.installed: src/qlockstep/bench/environments.py $(VENV)/.bench-test
	QLOCKSTEP_BENCH_HOME="$(@D)" $(VENV)/bin/python -m qlockstep bench install cpu
	touch $@

include tests/kernels/native.mk
