PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

# Nothing that is run from here can reach a real account.
export PATH := $(BIN):$(PATH)
export AWS_ACCESS_KEY_ID := testing
export AWS_SECRET_ACCESS_KEY := testing
export AWS_ENDPOINT_URL := http://127.0.0.1:9
export AWS_EC2_METADATA_DISABLED := true
export CHECKPOINT_DISABLE := 1
export CDK_DISABLE_CLI_TELEMETRY := true
unexport AWS_PROFILE AWS_SESSION_TOKEN
# The tests start many interpreters, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test browser lint format generate simulate bench test-terraform test-release lock

demo: .venv/sandbox.done
	@$(BIN)/idwarden demo

install: .venv/all.done $(BIN)/aws

test: lint browser
	$(BIN)/pytest -q -n auto --dist loadfile

# The report is tested in a real browser. Only root on Debian can have it installed unasked.
browser:
	@command -v chromium >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null; } || \
		{ echo "The tests need chromium on PATH. Install it, and run this again."; exit 1; }

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# What is derived from the code. A test fails when any of it is stale.
generate: install
	$(BIN)/python -m tests.release.managed_policies > .venv/managed_policies.py
	mv .venv/managed_policies.py lambdas/idwarden/aws/managed_policies.py
	$(BIN)/ruff format -q lambdas/idwarden/aws/managed_policies.py
	$(BIN)/python -m idwarden_cdk.blueprint > .venv/blueprint.json
	mv .venv/blueprint.json cli/idwarden_cli/sandbox/blueprint.json
	$(BIN)/idwarden schema config > docs/schemas/config.json
	$(BIN)/idwarden schema record > docs/schemas/record.json
	$(BIN)/python -m tests.release.reference > docs/reference.md
	$(BIN)/python -m tests.release.snapshots
	$(BIN)/python -m tests.release.stored_fields

SCHEDULES ?= 20000
simulate: install
	$(BIN)/python -m tests.simulation.run --schedules $(SCHEDULES)

bench: install
	$(BIN)/python -m benchmarks.run

test-terraform: install
	$(BIN)/pytest -q -m terraform

test-release: install
	$(BIN)/pytest -q -m release -k "$(CASES)"

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# The AWS CLI pins a botocore of its own, so it has an environment of its own.
$(BIN)/aws: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/awscli
	$(BIN)/uv pip install --quiet --python .venv/awscli/bin/python 'awscli>=1.40,<2'
	ln -s ../awscli/bin/aws $@

.venv/sandbox.done: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[sandbox]'
	@touch $@

.venv/all.done: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[sandbox,cdk,dev]'
	@touch $@ .venv/sandbox.done
