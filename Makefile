BIN := .venv/bin
UV := .tools/bin/uv

.PHONY: run test lock

run: .venv/synced
	$(BIN)/luigi --module pipeline BuildNetwork

test: .venv/synced
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 3

lock: | $(UV)
	$(UV) lock

.venv/synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --quiet --compile-bytecode
	touch $@

# uv installs what the lock file pins. It lives apart, since it owns .venv and may recreate it.
$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
