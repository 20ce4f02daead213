PYTHON ?= python3
BIN := .venv/bin
PROTOS := $(wildcard protos/learnd_proto/v1/*.proto)

.PHONY: demo test test-clients bench lint protos github-schema

demo: .venv/product
	$(BIN)/learnd demo

test: .venv/dev
	$(BIN)/pytest -n 2

test-clients: .venv/dev .cache/clients/installed
	$(BIN)/pytest -m clients tests/clients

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
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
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
