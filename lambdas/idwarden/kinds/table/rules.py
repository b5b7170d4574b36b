"""The commonest sort of built-in rule."""

from collections.abc import Iterator

from idwarden.config.documents import Body
from idwarden.kinds.protocol import BuiltinRule
from idwarden.model import Finding, Severity
from idwarden.model.values import Values


def forbid(
    code: str,
    field: str,
    forbidden: tuple[object, ...],
    message: str,
    fix: str,
    severity: Severity = Severity.MEDIUM,
) -> BuiltinRule:
    """A field, or one of its members, must not have these values. One that a document leaves out breaks nothing."""

    def check(rule: Body, values: Values, now: float) -> Iterator[Finding]:
        value = values.get(field)
        if field in values and any(each in forbidden for each in (value if isinstance(value, list) else [value])):
            yield Finding(code, severity, message, field, live=value, fix=fix)

    return BuiltinRule(code, message, check)
