# ONNX Runtime has no build for a newer Python yet.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
UP_OPTIONS := $(if $(PORT),--port $(PORT)) $(if $(DATA_DIR),--data-dir "$(DATA_DIR)")

.PHONY: up install test lint browser pin

up: .venv/installed
	@exec $(BIN)/oddsight up $(UP_OPTIONS)

install: .venv/installed-for-tests

test: lint browser
	$(BIN)/oddsight prepare --all
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "not realtime"
	$(BIN)/pytest -m realtime

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

browser: install
	@command -v chromium chromium-browser google-chrome >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
		|| $(BIN)/playwright install chromium

# Rewrites the pins from what is installed.
pin:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	@$(PYTHON) --version 2>/dev/null | grep -qF "Python $(VERSION)." \
		|| { echo "Oddsight needs Python $(VERSION). Install it, as with 'uv python install $(VERSION)', or name it: make up PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed-for-tests: EXTRAS := [test]
.venv/installed .venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/pip
	@$(BIN)/pip install --constraint constraints.txt --editable '.$(EXTRAS)' \
		|| { echo "The install failed; the reason is above. If it was the network, run this again to carry on."; exit 1; }
	@touch $@ .venv/installed
