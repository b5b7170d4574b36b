"""Real Terraform or OpenTofu, against the sandbox on loopback."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.server import Server
from tests.lab import HOME, cli

_PROVIDER = """
provider "aws" {{
  max_retries = 2
  {assume}
}}
"""


class Stack:
    """One working directory, and so one state."""

    def __init__(self, binary, folder, environment):
        self._binary, self.folder, self._environment = binary, folder, environment

    def run(self, *arguments, expect=(0,)):
        result = subprocess.run(
            [self._binary, *arguments],
            cwd=self.folder,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode in expect, result.stdout + result.stderr
        return result

    def apply(self):
        self.run("apply", "-auto-approve")

    def plan(self):
        """Its exit status is 0 when nothing would change, 2 when something would, and 1 when it fails."""
        return self.run("plan", "-detailed-exitcode", expect=(0, 1, 2))

    def assert_clean(self):
        plan = self.plan()
        assert plan.returncode == 0, plan.stdout + plan.stderr

    def plan_json(self, *flags):
        self.run("plan", "-out=saved.tfplan", *flags)
        return self.run("show", "-json", "saved.tfplan").stdout


class Workbench:
    def __init__(self, server, prefix, binary, folder):
        self.server, self.world = server, server.world
        self.console = self.world.transport(Identity(HOME, "dev", "session", console=True), "AWS Internal")
        self._prefix, self._binary, self._folder = prefix, binary, folder

    def stack(self, name, source, role=None, **variables):
        """`source` is a folder, or the text of one file."""
        folder = self._folder / name
        if isinstance(source, Path):
            shutil.copytree(source, folder)
        else:
            folder.mkdir()
            (folder / "main.tf").write_text(source)
        assume = f'assume_role {{ role_arn = "{role}" }}' if role else ""
        (folder / "sandbox.tf").write_text(_PROVIDER.format(assume=assume))
        (folder / "terraform.tfvars.json").write_text(json.dumps(variables))
        # Nothing is inherited, so neither a profile nor a proxy can lead away from the sandbox.
        environment = {
            **self.server.environment,
            "PATH": os.environ["PATH"],
            "HOME": str(self._folder),
            "CHECKPOINT_DISABLE": "1",
            "CDK_DISABLE_CLI_TELEMETRY": "true",
            "TF_INPUT": "0",
            "TF_CLI_ARGS": "-no-color",
        }
        stack = Stack(self._binary, folder, environment)
        stack.run("init", f"-plugin-dir={self._prefix / 'plugins'}")
        return stack

    def idwarden(self, *arguments, stdin="", expect=0):
        result = cli(*arguments, stdin=stdin)
        assert expect in (None, result.status), result.out + result.err
        return result

    def wait_until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, self.idwarden("audit").out
            time.sleep(0.3)


@pytest.fixture
def workbench(request, tmp_path, monkeypatch):
    advice = (
        "Set TERRAFORM_PREFIX to a folder with bin/terraform or bin/tofu, and the AWS provider under plugins/. "
        "To make one: micromamba create -p PREFIX -c conda-forge terraform terraform-provider-aws actionlint"
    )
    if not os.environ.get("TERRAFORM_PREFIX"):
        pytest.fail(advice, pytrace=False)
    prefix = Path(os.environ["TERRAFORM_PREFIX"]).resolve()
    binary = next((path for name in ("terraform", "tofu") if (path := prefix / "bin" / name).exists()), None)
    if binary is None or not (prefix / "plugins").is_dir():
        pytest.fail(f"{prefix} lacks the program or the plugins. {advice}", pytrace=False)
    server = Server(0, Options(cognito_omitted=getattr(request, "param", "reset")))
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    server.start()
    yield Workbench(server, prefix, binary, tmp_path)
    server.stop()
