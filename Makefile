PYTHON ?= python3
PEER_PYTHON ?= 3.12
BIN := .venv/bin
NPM_INSTALL := npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
PROTOS := $(wildcard protos/learnd_proto/v1/*.proto)

.PHONY: demo test test-clients test-model bench peers lint protos github-schema

demo: .venv/product
	$(BIN)/learnd demo

test: .venv/dev
	$(BIN)/pytest -n 2

test-clients: .venv/dev .cache/clients/installed
	$(BIN)/pytest -m clients tests/clients

test-model: .venv/dev
	$(BIN)/pytest -m model

# Timed as users have it: installed from a wheel, with bytecode.
bench: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .cache/bench
	$(BIN)/uv pip install --quiet --compile-bytecode --python .cache/bench \
		--reinstall-package learnd '.[postgres]' hypothesis playwright pytest
	.cache/bench/bin/python -m tests.bench $(ONLY)

# legendary-mcp needs Python 3.12.
peers: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(PEER_PYTHON) .cache/peers/legendary
	$(BIN)/uv pip install --quiet --compile-bytecode --python .cache/peers/legendary \
		legendary-mcp==0.2.1 'tree-sitter-language-pack<1'
	$(BIN)/uv venv --quiet --allow-existing --python $(PEER_PYTHON) .cache/peers/bettermemory
	$(BIN)/uv pip install --quiet --compile-bytecode --python .cache/peers/bettermemory \
		bettermemory==8.0.0
	$(NPM_INSTALL) --prefix .cache/peers/server-memory @modelcontextprotocol/server-memory@2026.8.31

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

protos: .venv/dev
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I protos \
		--python_out=protos --grpc_python_out=protos \
		--mypy_out=quiet:protos --mypy_grpc_out=quiet:protos $(PROTOS)

github-schema: .cache/github-schema/schema.graphql

.cache/github-schema/schema.graphql:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --silent @octokit/graphql-schema@16.0.0)" \
		--strip-components=1 package/schema.graphql

.cache/clients/installed: tests/clients/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	$(NPM_INSTALL) --prefix $(@D)
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/product: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@
