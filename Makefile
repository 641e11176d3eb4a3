PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SAMPLE_SQL := $(BIN)/piplake sql --lake data/lake
DEMO_SQL := $(BIN)/piplake sql --lake data/demo/lake

.DELETE_ON_ERROR:
.PHONY: demo install test lint notebooks benchmark fuzz docs

demo: install
	@echo "1. The sample: real pip runs. Their faults are planted, so the rates mean nothing."
	@echo "   The first ingest after an install is slower: it compiles the scanner."
	$(BIN)/piplake ingest data/sample --lake data/lake
	$(SAMPLE_SQL) "FROM failure_rate_by_python"
	$(SAMPLE_SQL) "FROM failure_rate_by_error_class LIMIT 10"
	@echo; echo "2. A made-up farm, with incidents for the views to find."
	@$(MAKE) --no-print-directory --silent data/demo/builds.csv
	@echo; echo "On which days did a cause surge?"
	$(DEMO_SQL) "SELECT date, error_class, failures, rate, trailing_rate FROM error_spikes WHERE kind = 'class'"
	@echo; echo "Which release of a build tool broke builds?"
	$(DEMO_SQL) "SELECT requirement, version, error_class, rate, rate_before FROM suspect_requirements"
	@echo; echo "What fails now that built before?"
	$(DEMO_SQL) "SELECT DISTINCT package, version, built_version, error_class FROM regressions ORDER BY ALL LIMIT 3"
	@echo; echo "Which one action would cure the most packages?"
	$(DEMO_SQL) "SELECT kind, subject, wanted, packages FROM fixes LIMIT 5"
	@echo
	$(BIN)/piplake report --lake data/demo/lake --out data/demo/report.html
	@echo; echo "Next, your own logs in a lake of their own: $(BIN)/piplake ingest LOGS --lake NEW_FOLDER"
	@echo; echo "3. The made-up farm's site. Open it in a browser, and search for tidewire."
	$(BIN)/piplake publish data/demo/site --lake data/demo/lake

install: $(VENV)/.piplake

test: $(VENV)/.dev
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict pipeline
	$(BIN)/lint-imports

notebooks: $(VENV)/.notebooks data/demo/builds.csv
	$(BIN)/jupyter lab notebooks

benchmark: $(VENV)/.dev
	status=0; for name in ingest scale reading grep commands views publish; do $(BIN)/python benchmarks/$$name.py || status=1; done; exit $$status

fuzz: $(VENV)/.dev
	$(BIN)/python tests/scan/fuzz.py

docs: install
	$(BIN)/python docs/make_reference.py

data/demo/builds.csv: data/make_demo.py data/demo_logs.py | install
	rm -rf data/demo
	$(BIN)/python data/make_demo.py data/demo
	$(BIN)/piplake ingest data/demo/logs --lake data/demo/lake
	$(BIN)/piplake import-builds $@ --lake data/demo/lake

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.piplake: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.notebooks: $(VENV)/.piplake
	$(INSTALL) --editable '.[notebooks]'
	touch $@

# Dependency groups need pip 25.1.
$(VENV)/.dev: $(VENV)/.piplake
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --editable '.[cluster]' --group dev
	touch $@
