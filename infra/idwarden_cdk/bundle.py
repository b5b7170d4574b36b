"""The Lambda bundle, copied from the installed packages: no Docker, and no network."""

import gzip
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from idwarden.coverage.forwarding import role_grants
from idwarden.kinds import KINDS

# All of them are pure Python, so the bundle is the same on every machine.
_PACKAGES = (
    "idwarden",
    "aws_lambda_powertools",
    "boto3",
    "botocore",
    "dateutil",
    "jmespath",
    "s3transfer",
    "typing_extensions",
    "urllib3",
)
_IF_INSTALLED = ("six",)
_OWN_SERVICES = ("dynamodb", "s3", "secretsmanager", "securityhub", "sns", "sqs", "sts")
_RUNTIME = (3, 13)


def build_bundle(target: Path) -> Path:
    target.mkdir(parents=True, exist_ok=True)
    for name in (*_PACKAGES, *_IF_INSTALLED):
        spec = importlib.util.find_spec(name)
        if spec is None or spec.origin is None:
            if name in _IF_INSTALLED:
                continue
            raise ModuleNotFoundError(
                f"{name} is needed for the Lambda bundle. Install idwarden with its cdk extra."
            )
        source = Path(spec.origin)
        if spec.submodule_search_locations:
            shutil.copytree(source.parent, target / name, ignore=_left_out, copy_function=_copy)
        else:
            shutil.copy(source, target)
    _precompile(target)
    return target


@cache
def shared_bundle() -> "tempfile.TemporaryDirectory[str]":
    """Built once for a process, and removed when it ends."""
    folder = tempfile.TemporaryDirectory(prefix="idwarden-bundle-")
    build_bundle(Path(folder.name))
    return folder


def _left_out(folder: str, names: list[str]) -> list[str]:
    """botocore lists every service it has on each cold start, so it keeps only those that we may call."""
    grants = role_grants([*KINDS.values()], [*KINDS])
    services = {*_OWN_SERVICES, *(action.partition(":")[0] for grant in grants for action in grant.actions)}
    services |= {f"{service}-admin" for service in services}
    models = Path(folder).parts[-2:] == ("botocore", "data")
    return [
        name
        for name in names
        if name in ("__pycache__", "examples-1.json")
        or (models and Path(folder, name).is_dir() and name not in services)
    ]


def _copy(source: str, target: str) -> None:
    if not source.endswith("service-2.json.gz"):
        shutil.copyfile(source, target)
        return

    def without_prose(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if not (key == "documentation" and isinstance(value, str))}

    model = json.loads(gzip.decompress(Path(source).read_bytes()), object_pairs_hook=without_prose)
    Path(target).write_bytes(gzip.compress(json.dumps(model, separators=(",", ":")).encode(), mtime=0))


def _precompile(target: Path) -> None:
    """Lambda's disk is read-only, so without this every cold start compiles again. It takes Lambda's Python."""
    python = sys.executable if sys.version_info[:2] == _RUNTIME else shutil.which("python{}.{}".format(*_RUNTIME))
    if python:
        options = ["-q", "-d", "/var/task", "--invalidation-mode", "unchecked-hash"]
        subprocess.run([python, "-m", "compileall", *options, str(target)], capture_output=True, check=False)
