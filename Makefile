# make demo       set up, then run both analyses on the synthetic sample
# make test       set up, then run the tests
# make all INPUT=flows.csv OUT=out/mine [CONFIG=my.toml] [JOBS=4]
#                 fit, sample, count and report on your own file
# make paper      the same at the paper's size and settings, on a generated economy
# make bench [INPUT=flows.parquet], make calibration, make lint

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OUT ?= out/results
RELEASED := 3a3fe96

# make would expand these to put them in each command's environment, and so run a name such as $(shell ...).
unexport INPUT OUT CONFIG JOBS QUIET TECHNOLOGIES PRODUCTS GRAPH_TOOL

# A name stays one word of plain text in the shell, whatever it holds. Only a leading ~/ is left to the shell.
quoted = $(subst @@'~/,~/',$(if $(filter ~/%,$(firstword $(value $(1)))),@@)'$(subst ','\'',$(value $(1)))')
option = $(if $(value $(2)),$(1) $(call quoted,$(2)))
TRIADS := $(BIN)/triads
COMMON = $(call option,--jobs,JOBS) $(if $(value QUIET),--quiet)

fit = $(TRIADS) fit $(call quoted,INPUT) -o $(call quoted,OUT) $(call option,--config,CONFIG) $(COMMON)
later = $(TRIADS) $(1) $(call quoted,OUT) $(COMMON)
need_input = $(if $(value INPUT),,$(error Name the flows: make $@ INPUT=flows.csv OUT=out/mine))

.PHONY: demo all fit sample count report paper test test-kernels lint bench calibration

demo: $(VENV)/.installed
	$(MAKE) --no-print-directory all INPUT=data_samples/flows.csv OUT=out/demo CONFIG=configs/demo.toml
	$(TRIADS) run data_samples/flows_by_year.csv -o out/demo-years --period-column year --config configs/demo.toml $(COMMON)
	$(TRIADS) synergy run --technologies data_samples/technologies.csv --products data_samples/products.csv \
		--config data_samples/synergy.toml -o out/demo-synergy $(COMMON)
	$(TRIADS) synergy scan out/demo-synergy --top 100 $(COMMON)

# Each stage compares fingerprints and touches nothing that is up to date, which file dates could not promise.
# Status 1 can mean one failed layer, so the chain goes on for the others and fails at its end.
all: $(VENV)/.installed
	$(need_input)
	@worst=0; stage() { "$$@" || { worst=$$?; [ $$worst = 1 ] || exit $$worst; }; }; \
	stage $(fit); stage $(call later,sample); stage $(call later,count); stage $(call later,report); exit $$worst

fit: $(VENV)/.installed
	$(need_input)
	$(fit)

sample: $(VENV)/.installed $(if $(value INPUT),fit)
count: sample
report: count
sample count report:
	$(call later,$@)

out/paper-data/flows.csv: | $(VENV)/.installed
	$(TRIADS) example out/paper-data --industries 862 --layers 187

paper: out/paper-data/flows.csv
	$(MAKE) --no-print-directory all INPUT=$< OUT=out/paper CONFIG=configs/paper.toml

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n 2 --dist loadfile

# Compiled code checks no bounds, and takes other paths on other processors.
KERNEL_TESTS := tests/nulls tests/motifs tests/synergy/test_measures.py
test-kernels: $(VENV)/.installed-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -n 2 --dist loadfile $(KERNEL_TESTS)
	NUMBA_CPU_NAME=generic $(BIN)/python -m pytest -n 2 --dist loadfile $(KERNEL_TESTS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

calibration: $(VENV)/.installed
	$(BIN)/python -m tests.validation.counts
	$(BIN)/python -m tests.validation.money
	$(BIN)/python -m tests.validation.given
	$(BIN)/python -m tests.validation.headlines
	$(BIN)/python -m tests.validation.disclosure
	$(BIN)/python -m tests.validation.synergy

# The peers get an environment of their own: they are run to compare, and are no dependency. NuMeTriS needs SciPy.
bench: $(VENV)/.installed $(VENV)-peers/.installed $(VENV)-released/.installed
	$(BIN)/python -m tests.benchmarks.bench_triads $(call option,--flows,INPUT) $(call option,--config,CONFIG) \
		--peers $(VENV)-peers/bin/python $(call option,--graph-tool,GRAPH_TOOL)
	$(BIN)/python -m tests.benchmarks.bench_release --released $(VENV)-released/bin/python
	$(BIN)/python -m tests.benchmarks.bench_workers
	$(BIN)/python -m tests.benchmarks.bench_shapes
	$(BIN)/python -m tests.benchmarks.bench_ingest
	$(BIN)/python -m tests.benchmarks.bench_synergy $(call option,--technologies,TECHNOLOGIES) $(call option,--products,PRODUCTS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	@touch $@

$(VENV)/.installed-lint: $(VENV)/.installed-test
	$(BIN)/python -m pip install --quiet --editable '.[lint]'
	@touch $@

$(VENV)-peers/.installed:
	$(PYTHON) -m venv $(VENV)-peers
	$(VENV)-peers/bin/python -m pip install --quiet NuMeTriS scipy igraph
	@touch $@

$(VENV)-released/.installed:
	$(PYTHON) -m venv $(VENV)-released
	git archive --prefix=released/ -o $(VENV)-released/source.tar $(RELEASED)
	$(VENV)-released/bin/python -m pip install --quiet $(VENV)-released/source.tar
	@touch $@
