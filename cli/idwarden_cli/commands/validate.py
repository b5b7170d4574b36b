"""`idwarden validate`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice
from time import time

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import directory
from idwarden.config.documents import Document
from idwarden.kinds import kind_of
from idwarden.model import Place
from idwarden.policy.resolution import Subject, needs_ous, resolve
from idwarden.primitives.text import count, series
from idwarden_cli.errors import DRIFT, ERROR, FINE
from idwarden_cli.files.config import ConfigFiles, Remark, read_config
from idwarden_cli.files.patience import Patience
from idwarden_cli.files.text import BadFile
from idwarden_cli.options import Format, Output, Paths, example
from idwarden_cli.terminal import note, print_json, say

OusOf = Callable[[str], tuple[str, ...]]  # of an account, from the root down. Empty if they are not known

_SECONDS = 45  # which leaves time to print the result within a minute
_MOST_VIOLATIONS, _RULES_AT_ONCE = 100_000, 5


@example("validate config/")
def validate(paths: Paths, output: Output = Format.TABLE) -> int:
    patience, broken = Patience(_SECONDS), []
    files = read_config(paths, patience)
    files.remarks += (skipped := skipped_rules(files, _offline))
    try:
        broken = list(islice(violations(files, files.policies, _offline, patience), _MOST_VIOLATIONS))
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
        totals = [
            count(len(found), noun) for noun, found in (("violation", broken), ("skipped rule", skipped)) if found
        ]
        say(", ".join([count(len(files.documents), "valid document"), *totals]), ".")
    return ERROR if files.errors else DRIFT if broken else FINE


def violations(
    files: ConfigFiles, policies: Sequence[Document], ous_of: OusOf, patience: Patience | None = None
) -> Iterator[Remark]:
    policies = [each for each in policies if each.kind in ("Rule", "Waiver")]
    if not any(each.kind == "Rule" for each in policies):
        return
    with (patience or Patience()).watching("the rules", "Applying rules", len(files.documents)) as report:
        for done, (document, origin) in enumerate(files.documents):
            if not (kind := kind_of(document.resource)):
                continue
            account = Place.of(document.resource).account
            name = kind.documents.name_of(document.resource, document.values)
            subject = Subject(kind.name, account, name, ous_of(account) if needs_ous(policies) else ())
            policy = resolve(policies, subject, document)
            report(done)
            for start in range(0, len(policy.rules), _RULES_AT_ONCE):
                some = replace(policy, rules=policy.rules[start : start + _RULES_AT_ONCE])
                for finding in policy.waive(some.violations(kind, document.values, now=time()), time()):
                    if finding.matters:
                        path = ("spec", finding.field or "")
                        yield origin.remark(f"{finding.code}: {finding.message}", path, "violation", finding.code)
                report(done)


def skipped_rules(files: ConfigFiles, ous_of: OusOf) -> list[Remark]:
    """Those that are scoped by OU, if the OUs of some document's account are not known."""
    scoped = [(each, origin) for each, origin in files.documents if each.kind == "Rule" and needs_ous([each])]
    accounts = {Place.of(each.resource).account for each, _ in files.documents if kind_of(each.resource)}
    unplaced = sorted(account for account in accounts if not ous_of(account)) if scoped else []
    why = f"is skipped in {series(unplaced, 3)}, whose OUs are not known here. `idwarden plan` can look them up."
    return [
        origin.remark(f"the rule {rule.body['name']} {why}", ("match", "ous"), "warning", "rule_skipped")
        for rule, origin in (scoped if unplaced else ())
    ]


def report_violations(files: ConfigFiles, policies: Sequence[Document], cloud: Cloud) -> bool:
    """For the commands that can ask Organizations. Says whether there were any."""

    def ous_of(account: str) -> tuple[str, ...]:
        return directory(cloud).account(account).ous

    broken = list(violations(files, policies, ous_of))
    for remark in (*skipped_rules(files, ous_of), *broken):
        note(str(remark))
    return bool(broken)


def _offline(account: str) -> tuple[str, ...]:
    return ()
