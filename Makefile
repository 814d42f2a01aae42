BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
MAKEFLAGS += --no-print-directory

EVERYDAY = debian13 debian12 fabric rpm
# tools/side-by-side runs these, three at a time.
SIDE_BY_SIDE = upgrade adopt monitoring day2 accounts galaxyproject faults secrets inputs
SCENARIOS = $(sort $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml)))
OLDEST_PYTHON = 3.9

# Runs the scenarios named in $(1), and removes the lab however they end.
molecule = trap 'tools/lab down' EXIT; trap 'exit 130' INT TERM; \
	failed=; for name in $(1); do $(BIN)/molecule test -s $$name || failed="$$failed $$name"; done; \
	test -z "$$failed" || { echo "Failed scenarios:$$failed" >&2; exit 1; }

.PHONY: help setup demo lint unit-oldest unit test test-all scenario bench pins clean
# There is one lab.
.NOTPARALLEL:

help: ## list these commands
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 18

setup: ## install the system packages and .venv
	@tools/setup

demo: setup ## start the lab, build a cluster on it and run a job
	@tools/demo

lint: setup ## check style, types and documentation
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy tools benchmarks
	$(BIN)/ansible-lint
	$(BIN)/antsibull-docs lint-collection-docs --plugin-docs .
	tools/reference --check

# test_spellings.py starts from the control node's reading of variables, which needs Ansible.
unit-oldest: setup ## test the nodes' code on the oldest Python that it supports
	python=$$(tools/python $(OLDEST_PYTHON)) && $(BIN)/uv run --no-project --isolated --python "$$python" \
		--with-requirements requirements/oldest-python.txt python -m pytest -q tests/unit/module_utils \
		--ignore tests/unit/module_utils/cluster/test_spellings.py

unit: setup ## run the unit tests
	$(BIN)/pytest

# The scenarios often leave a core idle, so the other checks take what they leave, and report last.
test: setup ## the everyday scenarios, lint and the unit tests
	@log=$$(mktemp); nice $(MAKE) -o setup lint unit-oldest unit >$$log 2>&1 & checks=$$!; \
		trap 'kill $$checks; rm $$log; exit 130' INT TERM; \
		($(call molecule,$(EVERYDAY))); lab=$$?; tools/side-by-side everyday || lab=1; \
		wait $$checks; rest=$$?; cat $$log; rm $$log; \
		test $$lab = 0 || echo 'A scenario has failed, further up.' >&2; exit $$((lab | rest))

test-all: ## the same, and then every other scenario
	@failed=0; $(MAKE) test || failed=1; \
		($(call molecule,$(filter-out $(EVERYDAY) $(SIDE_BY_SIDE),$(SCENARIOS)))) || failed=1; \
		for group in changes slow; do tools/side-by-side $$group || failed=1; done; \
		test $$failed = 0 || echo 'Something has failed, further up.' >&2; exit $$failed

scenario: setup ## run the scenario S=NAME
	$(if $(filter $(S),$(SCENARIOS)),,$(error Give S=NAME, one of: $(SCENARIOS)))
	$(call molecule,$(S))

bench: setup ## run the benchmarks of docs/performance.md
	$(BIN)/python benchmarks/render.py
	$(BIN)/python benchmarks/fabric.py
	$(BIN)/python benchmarks/exporter.py
	$(BIN)/python benchmarks/capture.py
	$(BIN)/python benchmarks/steering.py
	$(BIN)/python benchmarks/planning.py
	$(BIN)/python benchmarks/converge.py
	$(BIN)/python benchmarks/accounts.py

pins: setup ## compile requirements/*.in to exact versions
	$(BIN)/uv pip compile -q --no-header --python-version 3.11 requirements/dev.in -o requirements/dev.txt
	$(BIN)/uv pip compile -q --no-header --python-version $(OLDEST_PYTHON) requirements/oldest-python.in \
		-o requirements/oldest-python.txt

clean: ## remove the lab
	tools/lab down
