BIN := .venv/bin
UV := .tools/bin/uv
PYTEST := $(BIN)/pytest -n 3 --dist worksteal
export UV_COMPILE_BYTECODE ?= 1

.PHONY: run lint quick test test-all lock

run: .venv/synced
	$(BIN)/luigi --module pipeline BuildNetwork

lint: .venv/synced
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

quick: .venv/synced
	$(PYTEST) -m "not slow"

test: lint quick

test-all: test
	$(PYTEST) -m slow

luigi.cfg: $(wildcard recrawl/settings/*.py) tasks/runtime/config_file.py | .venv/synced
	$(BIN)/python -m tasks.runtime.config_file > $@.draft && mv $@.draft $@

lock: | $(UV)
	$(UV) lock

.venv/synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --quiet
	touch $@

# uv installs what the lock file pins. It lives apart, since it owns .venv and may recreate it.
$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
