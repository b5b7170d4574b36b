"""What a change to an app client means, where one field's row in the table cannot say it."""

from idwarden.kinds.cognito_client.fields import FIELDS, TOKEN_FIELDS, TOKENS, UNITS_FIELD, Facts, Token
from idwarden.kinds.exchange import Comparison, Effect
from idwarden.model import Change, Finding, Severity
from idwarden.model.values import Difference, Values, by_field
from idwarden.primitives.durations import UNITS, compare_lengths, parse_duration
from idwarden.primitives.text import count, series, show


def token_findings(comparison: Comparison[Facts]) -> list[Finding]:
    """A lifetime and its unit are one finding."""
    changed = by_field(comparison.differences)
    findings = [_lifetime(token, changed) for token in TOKENS if token.lifetime in changed]
    units = [token for token in TOKENS if token.unit in changed and token.lifetime not in changed]
    return [*findings, _units(units, comparison.target, comparison.live.values)] if units else findings


def lifetime_effect(difference: Difference) -> Effect | None:
    if not any(difference.field == token.lifetime for token in TOKENS):
        return None
    longer = parse_duration(difference.live or "0s") > parse_duration(difference.desired or "0s")
    return Effect.WIDENING if longer else Effect.OTHER


def _lifetime(token: Token, changed: dict[str, list[Difference]]) -> Finding:
    [difference] = changed[token.lifetime]
    desired, live = parse_duration(difference.desired or "0s"), parse_duration(difference.live or "0s")
    noun = token.noun[0].upper() + token.noun[1:]
    meaning = "A stolen one stays useful for longer." if live > desired else "Sessions end sooner than apps expect."
    return Finding(
        "value_changed",
        Severity.HIGH,
        f"{noun}s now last {compare_lengths(desired, live)}: {difference.live}, not {difference.desired}. "
        + meaning,
        token.lifetime,
        difference.desired,
        difference.live,
        atoms=(token.lifetime, token.unit) if token.unit in changed else (token.lifetime,),
        restorable=True,
    )


def _units(tokens: list[Token], target: Values, live: Values) -> Finding:
    def spelled(token: Token, unit: str) -> str:
        seconds = parse_duration(live.get(token.lifetime, "0s"))
        return unit if seconds % UNITS[unit] else count(seconds // UNITS[unit], unit[:-1])

    changes = "; ".join(
        f"{token.noun}s went from {spelled(token, target[token.unit] or token.default_unit)} to "
        f"{spelled(token, live.get(token.unit, token.default_unit))}"
        for token in tokens
    )
    same = all(target.get(token.lifetime) == live.get(token.lifetime) for token in tokens)
    return Finding(
        "unit_changed",
        Severity.MEDIUM,
        f"{'Same lifetime, other unit' if same else 'Other unit'}: {changes}. The next Terraform run will fail "
        'with "Invalid range for token validity", or set a lifetime that nobody meant.',
        UNITS_FIELD,
        {token.name: target[token.unit] for token in tokens},
        {token.name: live.get(token.unit) for token in tokens},
        atoms=tuple(token.unit for token in tokens),
        restorable=True,
    )


def lost_fields(change: Change, before: Values, target: Values) -> list[Finding]:
    """What an update wiped by leaving it out."""
    lost = [
        name
        for name in change.omitted
        if not name.startswith(UNITS_FIELD)
        if name in change.values and name in before and before[name] != change.values[name]
    ]
    if not lost:
        return []
    lost.sort(key=lambda name: (name not in target, name != "callback_urls"))
    findings = [_unmanaged_loss(name, before[name], change.values[name]) for name in lost if name not in target]
    cleared = [
        count(len(before[name]), FIELDS[name].noun) if isinstance(before[name], list) else name for name in lost
    ]
    replaced = Finding(
        "update_replaced",
        Severity.INFO,
        f"This update cleared {series(cleared, 20)}. UpdateUserPoolClient replaces the whole client: a field that "
        "the call leaves out goes back to its default.",
        fix="Make the caller describe the client first, and send every field back.",
        details={"fields": lost},
    )
    return [replaced, *findings]


def _unmanaged_loss(name: str, before: object, after: object) -> Finding:
    return Finding(
        "unmanaged_field_lost",
        Severity.MEDIUM if name in TOKEN_FIELDS else FIELDS[name].severity,
        f"{name} was lost, and is unmanaged, so idwarden does not write it. Last known: {show(before)}.",
        name,
        live=after,
        fix="Set it again, and declare it so that it comes back next time.",
        details={"last_known": before},
    )
