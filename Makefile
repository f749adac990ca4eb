PYTHON ?= python$(shell cat .python-version)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Standard input and output are left to the chat, so that `make demo` works in a pipe.
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt </dev/null >&2

.PHONY: demo test lint pytest wheel-test

demo: .venv/installed
	@$(BIN)/seq2seq train --chat

test: .venv/installed-dev
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/installed-dev
	$(BIN)/python -m compileall -q seq2seq_cli
	$(BIN)/pytest --numprocesses 2 --dist loadfile

wheel-test: .venv/installed-dev
	$(BIN)/python -m build --wheel --outdir dist
	$(BIN)/python tests/try_install.py dist/*.whl

.venv/pyvenv.cfg:
	@$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing into .venv ..." >&2
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@$(INSTALL) --editable ".[dev]"
	@touch $@ .venv/installed
