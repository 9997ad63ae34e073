PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := PATH="$$PATH:$(CURDIR)/.venv/gecko/bin" OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

.PHONY: app browser check demo docs gpu lint messages programs test

demo: .venv/installed
	$(BIN)/zhaiyao demo

app: .venv/installed-app
	$(BIN)/zhaiyao app

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# Under 90 seconds on two cores.
check: lint
	$(PYTEST) -m "not slow"

test: lint browser programs
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(PYTEST)

gpu: .venv/installed-dev
	$(BIN)/pytest -q -rs tests/test_gpu.py
	$(BIN)/python benchmarks/gpu.py

docs: .venv/installed
	$(BIN)/python docs/settings.py

messages: .venv/installed-dev
	$(BIN)/python scripts/messages.py

# The page and the report are tested in Chromium: the one on the PATH, Debian's, or Playwright's.
browser: .venv/installed-dev
	command -v chromium \
	  || { test -f /etc/debian_version -a -w /var/lib/dpkg && apt-get update -qq \
	       && apt-get install -qq chromium > /dev/null && chromium --version; } \
	  || $(BIN)/playwright install chromium

# The tests in LibreOffice and Firefox are skipped if these cannot be installed.
programs: .venv/installed-dev
	-command -v soffice && command -v firefox-esr \
	  || { test -f /etc/debian_version -a -w /var/lib/dpkg && apt-get update -qq \
	       && apt-get install -qq libreoffice-calc-nogui firefox-esr fonts-noto-cjk > /dev/null; }
	-command -v geckodriver || test -d .venv/gecko \
	  || micromamba create -qy -p $(CURDIR)/.venv/gecko -c conda-forge geckodriver

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-app: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[serve,llm]'
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed .venv/installed-app

$(BIN)/python:
	$(PYTHON) -m venv .venv
