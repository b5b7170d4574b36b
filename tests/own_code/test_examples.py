"""The action's own script, with the program at hand in place of the one that its first step installs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.server import Server
from tests.conformance.drivers.role_trust import policy, way_in
from tests.lab import WEB
from tests.own_code.plans import change

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("subject", "status"), [("repo:acme/web:*", 0), ("*", 2)])
def test_the_action_exits_as_the_gate_does_and_writes_its_summary(tmp_path, subject, status):
    role = change("aws_iam_role.ci", None, {"name": "ci", "assume_role_policy": policy(way_in(subject))})
    (tmp_path / "a plan.json").write_text(json.dumps({"format_version": "1.2", "resource_changes": [role]}))
    (tmp_path / "idwarden").symlink_to(sys.prefix)
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    given = {"PLAN": "a plan.json", "ACCOUNT": WEB, "SARIF": "out.sarif", "GITHUB_STEP_SUMMARY": "summary.md"}
    server = Server(0, Options())
    server.start()
    try:
        environment = server.environment | given | {"PATH": os.environ["PATH"], "RUNNER_TEMP": str(tmp_path)}
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=environment, timeout=120
        )
    finally:
        server.stop()
    assert result.returncode == status
    assert ("The plan fails" in (tmp_path / "summary.md").read_text()) == bool(status)
    assert len(json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]) == bool(status)
