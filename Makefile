PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP ?= $(BIN)/pip

.PHONY: install demo test

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/actiontk train sv_gcn_demo

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	@# mypy takes minutes on one core, so it runs beside the tests.
	$(BIN)/mypy & types=$$!; \
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal; tests=$$?; \
	wait $$types && exit $$tests

.venv/.installed-dev: EXTRAS := [dev]
.venv/.installed .venv/.installed-dev: setup.cfg constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) install --quiet --constraint constraints.txt --editable '.$(EXTRAS)'
	@# mmengine asks for the OpenCV that links libGL, which servers often lack.
	$(BIN)/python -c 'import cv2' 2>/dev/null || $(PIP) install --quiet \
		--constraint constraints.txt --force-reinstall --no-deps opencv-python-headless
	touch .venv/.installed $@
