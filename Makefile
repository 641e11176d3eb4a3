PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo install test lint notebooks benchmark docs

demo: install data/demo/lake
	$(BIN)/piplake ingest data/sample --lake data/lake
	$(BIN)/piplake sql --lake data/lake --file data/sample_tour.sql
	@echo "The sample's faults were planted. Now a made-up farm, with incidents for the views to find:"
	$(BIN)/piplake sql --lake data/demo/lake --file data/demo_tour.sql
	$(BIN)/piplake report --lake data/demo/lake --out data/demo/report.html

install: $(VENV)/.piplake

test: $(VENV)/.dev
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict pipeline

notebooks: $(VENV)/.notebooks data/demo/lake
	$(BIN)/jupyter lab notebooks

benchmark: $(VENV)/.dev
	$(BIN)/python benchmarks/ingest.py
	$(BIN)/python benchmarks/views.py

docs: install
	$(BIN)/python docs/make_reference.py

data/demo/lake: | install
	$(BIN)/python data/make_demo.py data/demo
	$(BIN)/piplake ingest data/demo/logs --lake $@
	$(BIN)/piplake import-builds data/demo/builds.csv --lake $@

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
