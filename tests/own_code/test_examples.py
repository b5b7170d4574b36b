import re
from pathlib import Path

import pytest

from idwarden.deployment.version import VERSION

WORKFLOWS = sorted((Path(__file__).parents[2] / "examples").rglob("github-actions.yml"))


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda path: path.parent.name)
def test_each_workflow_pins_this_version(workflow):
    assert re.findall(r"IDWARDEN_GIT_URL@v([\d.]+)", workflow.read_text()) == [VERSION]
