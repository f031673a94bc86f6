# A thin front for CMake.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
PYTHON = $(BUILD)/venv/bin/python
MAKEFLAGS += --no-print-directory

# The folder of an Open MPI 5. Its module is built beside that of the MPI on the PATH, and the tests then use both.
ifdef OPENMPI
export ROWFIT_OPENMPI = $(abspath $(OPENMPI))
MPI_FLAGS = -DROWFIT_MPICC=$(ROWFIT_OPENMPI)/bin/mpicc
endif

.PHONY: all demo test wheel site gpu-check gpu-bundle bench bench-tools bench-cluster bench-growth bench-python bench-latency bench-lists bench-loading bench-serial clean
.NOTPARALLEL:

all:
	@cmake -S . -B $(BUILD) --log-level=WARNING $(MPI_FLAGS) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS)

# A build that exists is not configured again: under sudo, the PATH may lack the mpicc that it was made with.
.PHONY: install deb
install:
	@$(if $(MPI_FLAGS)$(CMAKE_FLAGS),false,test -f $(BUILD)/rowfit) || $(MAKE) all
	@cmake --build $(BUILD) -j $(JOBS) >/dev/null
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

deb:
	@scripts/install-packages build deb
	@$(MAKE) all
	cd $(BUILD) && cpack

demo:
	@scripts/install-packages build
	@$(MAKE) all
	@scripts/demo $(BUILD) "$$DATA"

# Collecting the tests beside the build leaves Python's bytecode, which each of pytest's workers would otherwise compile.
# ROWFIT_FULL=1 adds the slow tests, and optimizes the Arm build as a release is.
test:
	@scripts/install-packages build mpi test
	@{ scripts/make-venv $(BUILD)/venv tests/requirements.txt && \
	    { PYTHONDONTWRITEBYTECODE= $(PYTHON) -m pytest --collect-only >/dev/null || true; }; } & venv=$$!; \
	    scripts/build-other-cpus $(BUILD) $(JOBS) $(CMAKE_FLAGS) & arm=$$!; \
	    $(MAKE) all CMAKE_FLAGS="-DROWFIT_TESTS=ON -DROWFIT_EMULATE_AVX512=ON $(CMAKE_FLAGS)"; status=$$?; \
	    wait $$venv || status=$$?; wait $$arm || status=$$?; exit $$status
	ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS)
	ROWFIT_BUILD=$(BUILD) $(PYTHON) -m pytest -n $$(($(JOBS) + 1)) --maxprocesses 4

wheel:
	@scripts/install-packages build python
	@scripts/make-venv $(BUILD)/venv python/requirements.txt
	@scripts/make-wheel $(BUILD)

site: all
	@scripts/install-packages python
	@scripts/make-venv $(BUILD)/venv docs/requirements.txt
	ROWFIT_HOME=$(BUILD) NO_MKDOCS_2_WARNING=1 $(BUILD)/venv/bin/mkdocs build --strict -d $(abspath $(BUILD))/site

gpu-check:
	@scripts/install-packages build python gpu
	@scripts/make-venv $(BUILD)/torch tests/gpu/requirements.txt
	@$(MAKE) all CMAKE_FLAGS="-DROWFIT_TESTS=ON $(CMAKE_FLAGS)" >/dev/null
	$(BUILD)/torch/bin/python scripts/gpu_check.py --build $(BUILD) $(CHECK_FLAGS)

gpu-bundle: wheel
	@scripts/install-packages gpu
	@scripts/make-gpu-bundle $(BUILD)

# bench-defaults, bench-kmeans and so on run one part, and leave docs/ as it is.
BENCH = --rowfit $(BUILD)/rowfit --work $(BUILD)/bench
COMPARE = $(PYTHON) bench/run.py $(BENCH) $(if $(LIBRFN),--librfn $(LIBRFN)) $(if $(DATA_SETS),--data "$(DATA_SETS)")

bench-tools:
	@scripts/install-packages build python corpora peers
	@scripts/make-venv $(BUILD)/venv bench/requirements.txt
	@$(MAKE) all
	@cmake --build $(BUILD) --target bench_limits >/dev/null

bench: bench-tools
	$(COMPARE)

bench-%: bench-tools
	$(COMPARE) --only $*

bench-cluster: bench-tools
	@scripts/install-packages mpi
	@$(MAKE) all
	$(PYTHON) bench/cluster.py $(BENCH) $(if $(OPENMPI),--openmpi $(OPENMPI))

bench-python: bench-tools
	ROWFIT_HOME=$(BUILD) PYTHONPATH=python $(PYTHON) bench/estimators.py $(BENCH)

bench-latency: bench-tools
	ROWFIT_HOME=$(BUILD) PYTHONPATH=python $(PYTHON) bench/latency.py $(BENCH) $(if $(DATA_SETS),--data "$(DATA_SETS)")

bench-lists: bench-tools
	@scripts/make-venv $(BUILD)/ease bench/ease/requirements.txt
	$(PYTHON) bench/lists.py $(BENCH) --rectools $(BUILD)/ease/bin/python $(if $(DATA_SETS),--data "$(DATA_SETS)")

bench-loading: bench-tools
	@scripts/install-duckdb $(BUILD)/duckdb
	ROWFIT_DUCKDB=$(abspath $(BUILD))/duckdb/lib/libduckdb.so $(PYTHON) bench/loading.py $(BENCH)

bench-serial: bench-tools
	@cmake --build $(BUILD) --target bench_serial >/dev/null
	$(PYTHON) bench/serial.py $(BENCH) $(if $(DATA_SETS),--data "$(DATA_SETS)") $(if $(STRETCHES),--stretches $(STRETCHES))

bench-growth: bench-tools
	$(PYTHON) bench/growth.py $(BENCH)

clean:
	rm -rf $(BUILD)
