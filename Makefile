PYTHON ?= python3
VERSION := $(shell cat .python-version)
BIN := .venv/bin
OWN_UV := .tools/uv/bin/uv
UV := $(if $(shell command -v uv),uv,$(OWN_UV))
# Named for the interpreter, so that an environment made by another one is rebuilt.
ENVIRONMENT := .venv/python-$(VERSION)

.PHONY: setup demo test lint constraints

setup: .venv/installed

# Made from another folder, because in this one pyenv's python3 fails unless it has the version of .python-version.
$(OWN_UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.tools/uv"
	.tools/uv/bin/pip install --quiet uv

$(ENVIRONMENT): | $(filter $(OWN_UV),$(UV))
	$(UV) venv --quiet --clear --seed --python $(VERSION) .venv
	touch $@

.venv/installed: $(ENVIRONMENT) pyproject.toml constraints.txt | $(filter $(OWN_UV),$(UV))
	$(UV) pip install --quiet --python .venv --constraint constraints.txt --editable ".[dev]"
	touch $@

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund

demo: setup
	$(BIN)/streetbuild demo --out demo

test: setup
	$(BIN)/pytest

lint: setup node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

constraints: | $(filter $(OWN_UV),$(UV))
	head -n 1 constraints.txt > constraints.new
	$(UV) pip compile --python-version $(VERSION) --extra dev --no-header --no-annotate pyproject.toml >> constraints.new
	mv constraints.new constraints.txt
