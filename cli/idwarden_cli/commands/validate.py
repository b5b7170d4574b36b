"""`idwarden validate`."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from time import time

from idwarden.kinds import kind_of
from idwarden.model import Place
from idwarden.policy.resolution import Subject, resolve
from idwarden.primitives.text import count
from idwarden_cli.errors import DRIFT, ERROR, FINE
from idwarden_cli.files.config import ConfigFiles, Remark, read_config
from idwarden_cli.files.patience import Patience
from idwarden_cli.files.text import BadFile
from idwarden_cli.options import Format, Output, Paths, example
from idwarden_cli.terminal import note, print_json, say

_SECONDS = 45  # which leaves time to print the result within a minute
_MOST_VIOLATIONS, _RULES_AT_ONCE = 100_000, 5


@example("validate config/")
def validate(paths: Paths, output: Output = Format.TABLE) -> int:
    patience, broken = Patience(_SECONDS), []
    files = read_config(paths, patience)
    try:
        broken = list(islice(violations(files, patience), _MOST_VIOLATIONS))
    except BadFile as error:
        if not files.errors:
            files.remarks.append(Remark(error.name, error.line, error.cause))
    for remark in (*files.remarks, *broken):
        note(str(remark))
    if len(broken) == _MOST_VIOLATIONS:
        note(f"Only the first {_MOST_VIOLATIONS:,} violations were looked for.")
    if output == "json":
        print_json([asdict(remark) for remark in (*files.remarks, *broken)])
    elif files.errors:
        note(f"{count(len(files.errors), 'error')}.")
    else:
        say(
            count(len(files.documents), "valid document"),
            f", {count(len(broken), 'violation')}." if broken else ".",
        )
    return ERROR if files.errors else DRIFT if broken else FINE


def violations(files: ConfigFiles, patience: Patience | None = None) -> Iterator[Remark]:
    """Offline no account is known to be in an OU, so what is scoped by OU matches nothing."""
    policies = [each for each in files.policies if each.kind != "Defaults"]
    if not any(each.kind == "Rule" for each in policies):
        return
    with (patience or Patience()).watching("the rules", "Applying rules", len(files.documents)) as report:
        for done, (document, origin) in enumerate(files.documents):
            if not (kind := kind_of(document.resource)):
                continue
            name = kind.documents.name_of(document.resource, document.values)
            policy = resolve(policies, Subject(kind.name, Place.of(document.resource).account, name), document)
            report(done)
            for start in range(0, len(policy.rules), _RULES_AT_ONCE):
                some = replace(policy, rules=policy.rules[start : start + _RULES_AT_ONCE])
                for finding in policy.waive(some.violations(kind, document.values, now=time()), time()):
                    if finding.matters:
                        path = ("spec", finding.field or "")
                        yield origin.remark(f"{finding.code}: {finding.message}", path, "violation", finding.code)
                report(done)
