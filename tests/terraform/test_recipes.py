import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.terraform
WORKFLOWS = sorted((Path(__file__).parents[2] / "examples").rglob("github-actions.yml"))


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda path: path.parent.name)
def test_each_workflow_passes_actionlint(workflow):
    program = Path(os.environ.get("TERRAFORM_PREFIX", "")) / "bin/actionlint"
    assert program.exists(), "Install actionlint from conda-forge into TERRAFORM_PREFIX."
    result = subprocess.run([program, workflow], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
