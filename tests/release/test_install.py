"""The committed code, installed outside the checkout. `RELEASE_PYTHONS` names the interpreters."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
APP = """
from aws_cdk import App, Stack
from idwarden_cdk import Idwarden, IdwardenSettings
app = App(outdir="out")
Idwarden(Stack(app, "Security"), "Guardrail", settings=IdwardenSettings(regions=["eu-west-1"]))
app.synth()
"""
pytestmark = pytest.mark.release


def run(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--out-dir", folder, cwd=ROOT)
    return {"wheel": next(folder.glob("*.whl")).as_uri(), "git": f"git+{ROOT.as_uri()}"}


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", os.environ.get("RELEASE_PYTHONS", "python3.11 python3.13").split())
def test_the_demo_runs_and_the_constructs_synthesize(sources, source, python, tmp_path):
    run("uv", "venv", "--python", shutil.which(python) or python, "env", cwd=tmp_path)
    bin = tmp_path / "env" / "bin"

    def install(extra):
        run(
            "uv", "pip", "install", "--python", bin / "python", f"idwarden{extra} @ {sources[source]}", cwd=tmp_path
        )

    install("")
    example = ROOT / "examples" / "config.yaml"
    documents = len([*yaml.safe_load_all(example.read_text())])
    assert f"{documents} valid documents" in run(bin / "idwarden", "validate", example, cwd=tmp_path)
    install("[sandbox]")
    assert "has 24 hours again" in run(bin / "idwarden", "demo", cwd=tmp_path)
    install("[cdk]")
    run(bin / "python", "-c", APP, cwd=tmp_path)
    assert "AWS::DynamoDB::Table" in (tmp_path / "out" / "Security.template.json").read_text()
    assert list(tmp_path.glob("out/asset.*/idwarden/handlers/reconcile.py"))
