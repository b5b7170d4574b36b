"""Prints docs/reference.md from the kinds' own declarations."""

from idwarden.aws.quotas import SWEEP_BUDGETS
from idwarden.coverage.forwarding import OWN_READS
from idwarden.kinds import KINDS
from idwarden.kinds.permission_set.catalogue import CAUSES
from idwarden.notices.rules import Why
from tests.release.operations import UNWATCHED


def table(headings, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows))


def listed(words):
    return ", ".join(f"`{word}`" for word in words)


def actions(grants):
    return listed(action for grant in grants for action in grant.actions)


def sections():
    yield "# Reference\n\n`make generate` writes this page from the code."
    for kind in KINDS.values():
        yield f"## {kind.name}"
        rows = [
            (f"`spec` of `{each.name}`", listed(each.shape.schema["properties"]["spec"]["properties"]))
            for each in kind.documents.types
        ]
        rows += [(f"Events from `aws.{source.service}`", listed(source.names)) for source in kind.events.sources]
        rows += [
            ("Reads", actions(kind.reads)),
            ("Writes, if allowed", actions(kind.restores.writes) if kind.restores else "None"),
        ]
        yield table(["What", "Names"], rows)
    yield (
        "## Calls that are not watched\n\nEvery other mutating operation of these services, as botocore "
        "knows them. Of IAM's, those about roles and federation."
    )
    reasons = [
        (f"`{service}`", reason, listed(names.split()))
        for service, groups in UNWATCHED.items()
        for reason, names in groups.items()
    ]
    yield table(["Service", "Why not", "Calls"], reasons)
    yield "## Sweeps' request rates\n\nAt most so many calls a second, in each account and region."
    users = [
        (
            f"`{service}`",
            f"{rate.together:g}",
            f"{rate.alone:g}",
            ", ".join(kind.name for kind in KINDS.values() if service in kind.scope.services),
        )
        for service, rate in SWEEP_BUDGETS.items()
    ]
    yield table(["Service", "All kinds", "One kind", "Called by"], users)
    yield f"## Other permissions\n\nBoth roles in each account also have {actions(OWN_READS)}."
    yield "## Why a record did or did not alert"
    yield table(
        ["`why`", "Alerts", "Means"],
        [(f"`{why.code}`", "yes" if why.alerts else "no", why.sentence) for why in Why],
    )
    yield "## Built-in rules"
    rules = [
        (f"`{rule.code}`", kind.name, rule.summary, listed(rule.parameters))
        for kind in KINDS.values()
        for rule in kind.rules
    ]
    yield table(["`check` and code", "Kind", "Reports", "Takes"], rules)
    yield "## Causes of provisioning failures\n\nAny other reason, or none, has the code `unknown`."
    causes = [
        (
            f"`{each.code}`",
            each.meaning.replace("{", "*").replace("}", "*"),
            each.severity,
            "yes" if each.transient else "no",
        )
        for each in CAUSES
    ]
    yield table(["Code", "Meaning", "Severity", "Retried"], causes)


def reference():
    return "\n\n".join(sections()) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
