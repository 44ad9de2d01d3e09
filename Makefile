# Blender's bpy wheels exist for Python 3.11 and 3.13 only. Set PYTHON to choose one yourself.
CANDIDATES = python3.11 python3.13 $(wildcard $(HOME)/.pyenv/versions/3.1[13].*/bin/python)
PYTHON ?= $(shell for python in $(CANDIDATES); do $$python -c '' 2>/dev/null && echo $$python && break; done)
BIN = .venv/bin

.PHONY: demo test extension bench gpu-check

demo: .venv/with-blender
	$(BIN)/python demo/run.py

# mypy needs the tree under its package's name, which the checkout's folder may not have.
test: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	folder=$$(mktemp -d) && ln -s "$(CURDIR)" $$folder/meshkin && cd $$folder && \
		"$(CURDIR)/$(BIN)/mypy" --config-file meshkin/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" -p meshkin; \
		status=$$?; rm -r $$folder; exit $$status
	$(BIN)/pytest

extension: .venv/with-blender
	$(BIN)/python tools/build_extension.py

bench: .venv/with-blender
	$(BIN)/python benchmarks/speed.py

gpu-check: .venv/with-torch
	$(BIN)/python benchmarks/gpu_check.py

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or 3.13 is needed. Install one, or set PYTHON to its path."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
