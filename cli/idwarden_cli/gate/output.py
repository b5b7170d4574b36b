"""The gate's findings as text, JSON, or Markdown for a comment on a pull request."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.model import NEW_ADMINISTRATOR
from idwarden.model.records import finding_json
from idwarden.primitives.text import clip, count, printable
from idwarden_cli.gate.findings import GateFinding
from idwarden_cli.record_output import print_finding
from idwarden_cli.terminal import say

_LONGEST_COMMENT, _LONGEST_PATCH = 60_000, 20_000  # GitHub takes 65,536 characters


def as_json(found: GateFinding) -> dict[str, Any]:
    plain = {"by": None, "why": None, "patch": None} | finding_json(found.finding)
    del plain["actor"], plain["new"]
    return {"address": found.address, "resource": found.resource, **plain}


def verdict(findings: Sequence[GateFinding], checked: int) -> str:
    failing = sum(each.finding.matters for each in findings)
    result = f"The plan fails, with {count(failing, 'finding')}" if failing else "The plan passes"
    is_granting = any(each.finding.code == NEW_ADMINISTRATOR for each in findings)
    return f"{result}. {'It makes a new administrator. ' * is_granting}It has {count(checked, 'guarded resource')}."


def print_text(findings: Sequence[GateFinding], checked: int, changing: list[str]) -> None:
    for index, each in enumerate(findings):
        if each.address and (index == 0 or findings[index - 1].address != each.address):
            say((each.address, "bold"), f" ({each.resource})" * bool(each.resource))
        print_finding(each.finding)
        for line in _patch(findings, index):
            say(f"        {line}")
    if changing:
        say((f"Checked: {', '.join(changing)}", "dim"))
    say(verdict(findings, checked))


def markdown(findings: Sequence[GateFinding], checked: int, changing: list[str]) -> str:
    text = f"### idwarden gate\n\n{verdict(findings, checked)}\n"
    for index in range(len(findings)):
        section = "\n" + "\n".join(_section(findings, index)) + "\n"
        if len(text) + len(section) > _LONGEST_COMMENT:
            return (
                f"{text}\n{count(len(findings) - index, 'more finding')} did not fit. Run the gate to see them.\n"
            )
        text += section
    listed = "\n".join(_fenced("text", ["Checked:", *map(printable, changing)])) + "\n"
    return text + listed * (bool(changing) and len(text) + len(listed) <= _LONGEST_COMMENT)


def _section(findings: Sequence[GateFinding], index: int) -> Iterator[str]:
    """All that comes from AWS or users stands in a fenced block, where nothing is a link, a mention or markup."""
    each, finding = findings[index], findings[index].finding
    label = "Fails" if finding.matters else "New administrator" if finding.code == NEW_ADMINISTRATOR else "Remark"
    yield f"**{label}** ({finding.severity})"
    heading = " ".join(filter(None, (each.address, f"[{finding.code}]")))
    said = [heading, finding.message, *([f"Fix: {finding.fix}"] if finding.fix else ())]
    yield from _fenced(
        "text",
        [
            part
            for line in said
            for part in textwrap.wrap(
                printable(clip(line, 4000)), 110, break_long_words=False, break_on_hyphens=False
            )
        ],
    )
    if lines := _patch(findings, index):
        fits = sum(map(len, lines)) <= _LONGEST_PATCH
        yield from _fenced("hcl", lines) if fits else ["", "The change is too long to show. Run `idwarden patch`."]


def _patch(findings: Sequence[GateFinding], index: int) -> list[str]:
    """Once, after the last of the findings that share it."""
    patch = findings[index].finding.details.get("patch")
    repeated = index + 1 < len(findings) and findings[index + 1].finding.details.get("patch") == patch
    return patch.split("\n") if patch and not repeated else []


def _fenced(language: str, lines: list[str]) -> Iterator[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", "\n".join(lines)))])
    yield from ("", f"{fence}{language}", *lines, fence)
