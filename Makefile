PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/actiontk train sv_gcn_demo

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.venv/.installed-dev: EXTRAS := [dev]
.venv/.installed .venv/.installed-dev: setup.cfg constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.$(EXTRAS)'
	@# mmengine asks for the OpenCV that links libGL, which servers often lack.
	$(BIN)/python -c 'import cv2' 2>/dev/null || $(BIN)/pip install --quiet \
		--constraint constraints.txt --force-reinstall --no-deps opencv-python-headless
	touch .venv/.installed $@
