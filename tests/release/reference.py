"""Prints docs/reference.md from the kinds' own declarations."""

import json
from importlib import import_module

from idwarden.aws import issuers
from idwarden.aws.quotas import SWEEP_BUDGETS
from idwarden.coverage.forwarding import OWN_READS
from idwarden.kinds import KINDS
from idwarden.kinds.permission_set.catalogue import CAUSES
from idwarden.kinds.protocol import Where
from idwarden.model import Outcome
from idwarden.notices.rules import Why
from idwarden_cli.selftest.results import ASSUMPTIONS
from tests.release.codes import codes
from tests.release.operations import UNWATCHED

TABLES = {
    "CognitoAppClient": "cognito_client.fields",
    "CognitoIdentityPool": "identity_pool.fields",
    "CognitoIdentityProvider": "identity_provider.fields",
    "CognitoUserPool": "user_pool.fields",
    "IamUser": "iam_user.reading",
    "IdentityCenterInstance": "identity_center_instance.fields",
    "PermissionSet": "permission_set.fields",
    "RoleTrust": "role_trust.reading",
    "SamlProvider": "saml_provider",
}
OUTCOMES = {
    "in_sync": "It is as desired.",
    "drifted": "It has drift, or another finding such as a broken rule.",
    "restored": "idwarden wrote the desired values.",
    "restore_failed": "It tried to, and could not.",
    "adopted": "A deployer's change became the desired config.",
    "exempted": "It has drift, and an exemption holds off the restore.",
    "unmanaged": "It has no desired config. It may have findings.",
    "deleted": "It has a desired config, and is gone.",
    "retired": "A deployer deleted it, or its account was closed.",
    "provisioned": "A permission set reached its accounts.",
    "provisioning_failed": "It did not.",
    "rejected": "AWS refused a call, or idwarden a command.",
    "config_changed": "A command changed what is stored.",
    "error": "It could not be read, or coverage has a hole.",
}


def field_row(field):
    return f"`{field.name}`", f"`{json.dumps(field.default)}`", field.severity, "yes" * field.protects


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
        keys = [key for key in kind.documents.types[0].shape.schema["required"] if key not in ("kind", "spec")]
        region = "global" if kind.scope.where is Where.GLOBAL else "REGION"
        rows = [
            (
                "ID",
                f"`ACCOUNT/{region}/{kind.segment}/...`, from {listed(keys)}",
            )
        ]
        rows += [
            (f"`spec` of `{each.name}`", listed(each.shape.schema["properties"]["spec"]["properties"]))
            for each in kind.documents.types
        ]
        rows += [(f"Events from `aws.{source.service}`", listed(source.names)) for source in kind.events.sources]
        rows += [
            ("Reads", actions(kind.reads)),
            ("Writes, if allowed", actions(kind.restores.writes) if kind.restores else "None"),
        ]
        yield table(["What", "Names"], rows)
        if kind.name in TABLES:
            fields = import_module(f"idwarden.kinds.{TABLES[kind.name]}").FIELDS.values()
            yield table(["Field", "When unset", "Severity of a change", "A reset alerts"], map(field_row, fields))
    yield "## Codes\n\nDots stand for what a finding fills in. A `Rule` may set its own severity."
    yield table(["Code", "Severity", "Means"], [(f"`{code}`", *rest) for code, *rest in codes()])
    yield "## Outcomes"
    yield table(["`outcome`", "Means"], [(f"`{each}`", OUTCOMES[each]) for each in Outcome])
    yield "## Shared issuers\n\nAnother claim that names the tenant counts too, as does a Deny for all others."
    yield table(
        ["Issuer", "Must pin", "As in"],
        [(url, f"`{each.claim}`", f"`{each.example}`") for url, each in issuers._SHARED.items()],
    )
    yield "## Self-test"
    yield table(
        ["Check", "Assumes", "If it is broken"], [(f"`{name}`", *texts) for name, texts in ASSUMPTIONS.items()]
    )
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
