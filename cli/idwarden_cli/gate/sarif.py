"""The gate's findings as SARIF 2.1.0, for a code host's view of a pull request."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from idwarden.model import NEW_ADMINISTRATOR
from idwarden.model.values import digest
from idwarden_cli.gate.findings import GateFinding

_BLOCK = re.compile(r'\s*(?:resource\s+"?([\w-]+)"?|(module))\s+"?([\w-]+)')


def sarif(findings: Sequence[GateFinding], plan: str) -> dict[str, Any]:
    blocks = _blocks(Path(plan).parent)
    rules = [{"id": code} for code in sorted({each.finding.code for each in findings})]
    results = [_result(each, blocks, plan) for each in findings]
    return {
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "idwarden", "rules": rules}}, "results": results}],
    }


def _result(found: GateFinding, blocks: dict[str, tuple[str, int]], plan: str) -> dict[str, Any]:
    finding, outermost = found.finding, re.match(r"[\w-]+\.[\w-]+", found.address)
    file, line = blocks.get(outermost[0] if outermost else "", (plan, 1))
    text = " ".join(filter(None, (found.address and f"{found.address}:", finding.message, finding.fix)))
    return {
        "ruleId": finding.code,
        "level": "error" if finding.matters else "warning" if finding.code == NEW_ADMINISTRATOR else "note",
        "message": {"text": re.sub(r"([\\\[\]])", r"\\\1", text)},  # SARIF takes square brackets for a link
        "locations": [
            {
                "physicalLocation": {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": line}},
                "logicalLocations": [{"fullyQualifiedName": found.address}],
            }
        ],
        "partialFingerprints": {"idwarden/v1": digest([found.address, finding.code, finding.rule, finding.field])},
    }


def _blocks(folder: Path) -> dict[str, tuple[str, int]]:
    """A plan has no file names, so each resource and module call is looked for in the code beside it."""
    return {
        f"{block[1] or block[2]}.{block[3]}": (file.as_posix(), number)
        for file in sorted(filter(Path.is_file, folder.glob("*.tf")))
        for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1)
        if (block := _BLOCK.match(line))
    }
