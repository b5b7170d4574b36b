"""The documents that speak of many resources at once: `Defaults`, `Waiver`, `Rule` and `Team`."""

from datetime import date

from idwarden.config.documents import (
    ACCOUNT,
    GRANTORS,
    OU,
    POLICY_PREFIX,
    POLICY_SETTINGS,
    ROLE_PATTERN,
    Body,
    Document,
    DocumentType,
    document_type,
)
from idwarden.config.shapes import At, Shape, choice, listing, mapping, suggestion, text
from idwarden.kinds import KINDS
from idwarden.model import Severity
from idwarden.policy import expressions
from idwarden.policy.rule_inputs import kinds_of, matched_kinds, schemas_of
from idwarden.policy.run_links import RUN_LINKS


def policy_types() -> tuple[DocumentType, ...]:
    builtins = {rule.code: rule for kind in KINDS.values() for rule in kind.rules}
    parameters = {name: shape for rule in builtins.values() for name, shape in rule.parameters.items()}
    name = {"name": text(r"[\w.-]+", "a name of letters, digits, dots, dashes and underscores", 64)}
    match = mapping(
        {
            "accounts": _some(ACCOUNT),
            "ous": _some(OU),
            "kinds": _some(choice(*KINDS)),
            "names": _some(text()),
            "except_accounts": listing(ACCOUNT),
            "except_names": listing(text()),
        }
    )

    def build_rule(body: Body, at: At) -> Document:
        # A field that was invalid is absent from the body, and has been reported already.
        reported = {problem.path[0] for problem in at.problems if problem.path}
        given = body.keys() | reported
        if ("check" in given) == ("violated_when" in given):
            at.fail("a rule needs either check, which names a built-in rule, or violated_when, in JMESPath.")
        elif "check" not in reported:
            wanted = builtins[body["check"]].parameters if "check" in body else {}
            for key in sorted(parameters.keys() & body.keys() - wanted.keys()):
                (at / key).fail("this rule does not take that field.")
            if wanted and not wanted.keys() & given and not builtins[body["check"]].optional:
                at.fail(f"{body['check']} needs {' or '.join(wanted)}.")
        if "violated_when" in body or "check" in body:
            _warn_of_skipped_kinds(body, at)
        return _build(body, at)

    def build_waiver(body: Body, at: At) -> Document:
        for code in body["codes"]:
            if code not in builtins and (hint := suggestion(code, builtins, cutoff=0.9)):
                (at / "codes").warn(f"{code} is not a built-in rule's code.{hint}")
        return _build(body, at)

    defaults = {
        "match": match,
        **POLICY_SETTINGS,
        **GRANTORS,
        "new_resources": choice("record", "baseline", "ignore"),
        "run_links": RUN_LINKS,
    }
    waiver = {"codes": _some(text(r"[\w.-]+", "the code of a finding")), "reason": text()}
    rule = {
        "match": match,
        "check": choice(*builtins),
        **parameters,
        "violated_when": text(longest=expressions.LONGEST).then(expressions.checked),
        "severity": choice(*map(str, Severity)),
        "message": text(),
        "fix": text(),
    }
    return (
        document_type("Defaults", name, defaults, _build),
        document_type(
            "Waiver",
            name | waiver,
            {"match": match, "subjects": _some(text()), "expires": text().then(_date)},
            build_waiver,
        ),
        document_type("Rule", name, rule, build_rule),
        document_type("Team", name | {"roles": _some(ROLE_PATTERN), "match": match}, {}, _build),
    )


def _warn_of_skipped_kinds(rule: Body, at: At) -> None:
    matched = matched_kinds(rule)
    if "check" in rule:
        applying = [name for name in matched if any(each.code == rule["check"] for each in KINDS[name].rules)]
        unknown = [] if applying else [f"no kind that it matches has the rule {rule['check']}."]
    else:
        applying, schemas = kinds_of(rule), [each for name in matched for each in schemas_of(name)]
        unknown = [*expressions.unknown_fields(rule["violated_when"], schemas)]
    for sentence in unknown:
        (at / ("check" if "check" in rule else "violated_when")).warn(
            sentence if applying else f"this rule is skipped: {sentence}"
        )
    if applying and (skipped := [name for name in rule.get("match", {}).get("kinds", ()) if name not in applying]):
        (at / "match" / "kinds").warn(f"this rule is skipped for {', '.join(skipped)}, for want of its fields.")


def _build(body: Body, at: At) -> Document:
    return Document(body["kind"], f"{POLICY_PREFIX}{body['kind']}/{body['name']}", body)


def _some(item: Shape) -> Shape:
    def read(value: object, at: At) -> object:
        if value == []:
            raise ValueError("an empty list would match nothing. Name something, or leave the field out.")
        return listing(item).read(value, at)

    return Shape(read, listing(item).schema | {"minItems": 1})


def _date(written: str) -> str:
    try:
        return date.fromisoformat(written).isoformat()
    except ValueError:
        raise ValueError(f"{written[:40]!r} is not a date. Write it as 2030-01-31.") from None
