BIN := .venv/bin
UV := .tools/bin/uv
COMPILED := recrawl/web/native/_compiled.abi3.so
# To plan a query, DuckDB makes thousands of small allocations. A larger cache for those saves a tenth.
PYTEST := GLIBC_TUNABLES=glibc.malloc.tcache_count=2000 $(BIN)/pytest -n 3 --dist worksteal
export UV_COMPILE_BYTECODE ?= 1

.PHONY: run lint manual quick test test-all oldest lock

run: .venv/synced
	$(BIN)/luigi --module pipeline BuildNetwork

lint: .venv/synced
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# It fails on a link that leads nowhere.
manual: .venv/synced
	$(BIN)/zensical build --clean --strict

quick: .venv/synced .pywb/synced
	$(PYTEST) -m "not slow"

test: lint manual quick

# Many of the slow tests wait, so one more runs at a time.
test-all: test
	$(PYTEST) -n 4 -m slow

# Tries the lowest versions that pyproject.toml allows, on tests that between them use every library,
# and the oldest DuckDB in which users may open crawl.duckdb. Two versions of Numba would overwrite
# each other's cache.
oldest: | .venv/synced
	$(UV) venv --quiet --clear --python python3 .oldest
	$(UV) pip install --quiet --python .oldest --resolution lowest-direct --only-binary :all: \
		--editable '.[analysis,focus,s3,search]'
	$(UV) pip install --quiet --python .oldest --group dev
	$(UV) pip install --quiet --python .oldest --target .oldest/duckdb-1.1 'duckdb==1.1.2'
	OLD_DUCKDB=$(CURDIR)/.oldest/duckdb-1.1 NUMBA_CACHE_DIR=$(CURDIR)/.oldest/numba \
		.oldest/bin/pytest -n 2 --dist worksteal -m "not slow" -W ignore \
		tests/tasks/test_each_task.py tests/storage/test_old_duckdb.py \
		tests/lists tests/web tests/crawl/lane/test_content.py tests/crawl/planning/test_priority.py

luigi.cfg: $(wildcard recrawl/settings/*.py) tasks/runtime/config_file.py | .venv/synced
	$(BIN)/python -m recrawl.tasks.runtime.config_file > $@.draft && mv $@.draft $@

lock: | $(UV)
	$(UV) lock

# The package installs even if its C does not compile, so the old binary must not stay.
.venv/synced: pyproject.toml uv.lock $(wildcard recrawl/web/native/*.[ch]) $(COMPILED) | $(UV)
	rm -f $(COMPILED)
	$(UV) sync --locked --quiet --reinstall-package recrawl
	@test -e $(COMPILED) || echo "The C did not compile. See why: $(UV) sync -v --reinstall-package recrawl"
	touch $@

# The tests of remote archives run pywb, whose own dependencies would clash with ours.
.pywb/synced: | $(UV)
	$(UV) venv --quiet --clear .pywb
	$(UV) pip install --quiet --python .pywb 'pywb==2.10.0' 'cdxj-indexer==1.5.0'
	touch $@

# While it is missing, each command tries again.
$(COMPILED):

# uv installs what the lock file pins. It lives apart, since it owns .venv and may recreate it.
$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
