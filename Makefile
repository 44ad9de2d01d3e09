# Blender's bpy wheels exist for Python 3.11 and 3.13 only. Set PYTHON to choose one yourself.
python = $(shell for series in $(1); do for python in python$$series $(HOME)/.pyenv/versions/$$series.*/bin/python; do \
	$$python -c '' 2>/dev/null && echo $$python && exit; done; done)
PYTHON ?= $(call python,3.11 3.13)
BIN = .venv/bin

.PHONY: demo test test-blenders extension bench papers gpu-check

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

# The add-on's tests on both long-term releases of Blender.
test-blenders: test-blender-4.5 test-blender-5.2

WITH_TORCH = backends learning losses training
test-blender-4.5: SERIES = 3.11
test-blender-5.2: SERIES = 3.13
test-blender-%:
	@test -n "$(call python,$(SERIES))" || { echo "Blender $* needs Python $(SERIES). Install it."; exit 1; }
	$(call python,$(SERIES)) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --editable . "bpy==$*.*" hypothesis pytest
	.venv-$*/bin/pytest -m blender $(WITH_TORCH:%=--ignore tests/test_%.py)

extension: .venv/with-blender
	$(BIN)/python tools/build_extension.py

bench: .venv/with-bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/awkward.py

papers: .venv/with-recipe
	$(BIN)/python benchmarks/papers.py

gpu-check: .venv/with-torch
	$(BIN)/python benchmarks/gpu_check.py

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or 3.13 is needed. Install one, or set PYTHON to its path."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
