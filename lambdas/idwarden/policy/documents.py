"""The documents that speak of many resources at once: `Defaults`, `Waiver` and `Rule`."""

from collections.abc import Iterator
from datetime import date

from idwarden.config.documents import (
    ACCOUNT,
    GRANTORS,
    OU,
    POLICY_PREFIX,
    POLICY_SETTINGS,
    Body,
    Document,
    DocumentType,
    document_type,
)
from idwarden.config.shapes import DURATION_PATTERN, At, Shape, choice, listing, mapping, suggestion, text
from idwarden.kinds import DEFAULT_KINDS, KINDS
from idwarden.kinds.protocol import Kind
from idwarden.model import Severity
from idwarden.model.values import EXISTS
from idwarden.policy import expressions
from idwarden.policy.run_links import RUN_LINKS


def policy_types() -> tuple[DocumentType, ...]:
    builtins = {rule.code: rule for kind in KINDS.values() for rule in kind.rules}
    parameters = {name: shape for rule in builtins.values() for name, shape in rule.parameters.items()}
    inputs = {name: [*_rule_inputs(kind)] for name, kind in KINDS.items()}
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
        if "violated_when" in body:
            schemas = [each for name in body.get("match", {}).get("kinds", DEFAULT_KINDS) for each in inputs[name]]
            for sentence in expressions.unknown_fields(body["violated_when"], schemas):
                (at / "violated_when").warn(sentence)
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
    )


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


def _rule_inputs(kind: Kind) -> Iterator[expressions.Schema]:
    """What a rule sees of this kind: its specs, each duration again in seconds, and what identifies a resource."""
    for document in kind.documents.types:
        spec = document.shape.schema["properties"]["spec"]["properties"]
        seconds: expressions.Schema = {
            f"{name}_seconds": {} for name, each in spec.items() if each.get("pattern") == DURATION_PATTERN
        }
        yield {
            "properties": spec
            | seconds
            | {name: {} for name in (EXISTS, *kind.derived, *kind.documents.identifying)}
        }
