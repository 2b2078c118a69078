PYTHON ?= python3
# Through the environment, so that a directory's name stays text.
override DIR := $(value DIR)
export DIR
# Without bytecode files, each pytest worker compiles the package and the tests again.
unexport PYTHONDONTWRITEBYTECODE
PARALLEL_PYTEST = .venv-dev/bin/python -m pytest -n auto --dist worksteal

.PHONY: init test quick lint bench examples

init: .venv/installed
	@test -n "$$DIR" || { echo "Name the repository: make init DIR=../my-project" >&2; exit 2; }
	@case "$$DIR" in "~/"*) DIR="$$HOME/$${DIR#??}" ;; esac; .venv/bin/orchestrator init -- "$$DIR"
	@echo; echo "The orchestrator command is in $(CURDIR)/.venv/bin. Add that directory to PATH."

test: .venv-dev/installed
	$(PARALLEL_PYTEST)

# The installer and the routing rules, without Codex, copier or a wheel.
quick: .venv-dev/installed
	$(PARALLEL_PYTEST) -m 'not slow' tests/installer tests/routing tests/template/test_content.py

# The property tests with many more examples than `make test` runs.
.PHONY: long-walk long-merges long-layers long-files long-cache
long-walk: .venv-dev/installed
	ORCHESTRATOR_TEST_WALKS=300 .venv-dev/bin/python -m pytest -s tests/installer/test_long_walk.py

long-merges: .venv-dev/installed
	ORCHESTRATOR_TEST_MERGES=500 $(PARALLEL_PYTEST) tests/installer/test_merge_properties.py

long-layers: .venv-dev/installed
	ORCHESTRATOR_TEST_LAYER_SEEDS=200 $(PARALLEL_PYTEST) tests/codex/test_layers.py

long-files: .venv-dev/installed
	ORCHESTRATOR_TEST_SCALE=20 $(PARALLEL_PYTEST) tests/installer/test_properties.py

long-cache: .venv-dev/installed
	ORCHESTRATOR_TEST_CACHE_SEEDS=100 $(PARALLEL_PYTEST) tests/usage/test_cache.py

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy --strict
	.venv-dev/bin/lint-imports --no-cache

bench: .venv-dev/installed
	.venv-dev/bin/python -m benchmarks $(ARGS)

# Linux only: it runs with no network but loopback.
.PHONY: test-claude-code
test-claude-code: .venv-dev/installed
	npm install --silent --prefix .venv-claude-code --ignore-scripts @anthropic-ai/claude-code@2.1.358
	unshare --map-root-user --net sh -c 'ip link set lo up && .venv-dev/bin/python \
	  -m tests.outside.claude_code .venv-claude-code/node_modules/@anthropic-ai/*-linux-*/claude'

# The oldest and the newest Codex that scaffold/codex/versions.py names. Needs npm.
CODEX_VERSIONS = 0.170.0 0.182.0
.PHONY: test-codex-versions
test-codex-versions: .venv-dev/installed
	status=0; for version in $(CODEX_VERSIONS); do \
	  npm install --silent --ignore-scripts --prefix .venv-codex/$$version @openai/codex@$$version && \
	  ORCHESTRATOR_TEST_CODEX=$$(ls .venv-codex/$$version/node_modules/@openai/codex-*/vendor/*/bin/codex) \
	    .venv-dev/bin/python -m pytest $(ARGS) tests/codex || status=1; \
	done; exit $$status

# Other outside programs. Each needs Linux, and Renovate needs Node.js 24 and micromamba.
.PHONY: test-formatters test-installers test-renovate test-oldest-copier
OUTSIDE := $(CURDIR)/.venv-outside
# Runs the tests that follow with no network but loopback, and not as root, which gitea refuses.
ON_LOOPBACK = PATH="$(OUTSIDE)/python/bin:$(OUTSIDE)/node_modules/.bin:$$PATH:$(OUTSIDE)/gitea/bin" \
  unshare --map-root-user --net sh -c 'ip link set lo up && \
  unshare --map-user=65534 --map-group=65534 .venv-dev/bin/python -m pytest "$$@"' sh

test-formatters: .venv-dev/installed .venv-outside/python/installed
	npm install --silent --prefix .venv-outside --ignore-scripts prettier@3.10.3
	$(ON_LOOPBACK) tests/outside/formatters.py

test-installers: .venv-dev/installed .venv-outside/python/installed
	.venv-dev/bin/python -m pip wheel --quiet --wheel-dir .venv-outside/wheels . hatchling pip
	$(ON_LOOPBACK) tests/outside/installers.py

test-renovate: .venv-dev/installed
	npm install --silent --prefix .venv-outside --ignore-scripts renovate@44.121.2
	test -d .venv-outside/gitea || micromamba create -qy -p "$(OUTSIDE)/gitea" -c conda-forge gitea
	$(ON_LOOPBACK) tests/outside/renovate.py

test-oldest-copier:
	$(PYTHON) -m venv .venv-outside/oldest
	.venv-outside/oldest/bin/python -m pip install --quiet --editable '.[dev]' copier==9.12.0
	.venv-outside/oldest/bin/python -m pytest tests/template/test_copier.py tests/package/test_from_git.py

.venv-outside/python/installed:
	$(PYTHON) -m venv .venv-outside/python
	.venv-outside/python/bin/python -m pip install --quiet pipx pre-commit taplo
	@touch $@

# A Windows Python under wine. Needs wine and micromamba.
.PHONY: test-windows
test-windows: .venv-dev/installed
	tests/windows/under_wine.sh $(ARGS)

examples: .venv-dev/installed
	.venv-dev/bin/python -m tests.support.examples
	.venv-dev/bin/python -m tests.support.transcripts

.venv/installed: pyproject.toml copier.yml $(shell find scaffold templates variants presets -type f ! -name '*.pyc' ! -name '*{*')
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check .
	@touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
