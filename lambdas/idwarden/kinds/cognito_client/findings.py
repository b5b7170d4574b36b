"""What a change to an app client means for the people who sign in with it."""

from idwarden.durations import UNITS, compare_lengths, parse_duration
from idwarden.kinds.cognito_client.fields import FIELDS, TOKENS, UNITS_FIELD, Field, Token
from idwarden.kinds.protocol import Comparison, Effect
from idwarden.model import Change, Finding, Severity
from idwarden.text import count, series, show
from idwarden.values import Difference, Values, by_field, missing_and_extra

_CONSEQUENCES = {
    ("enable_token_revocation", False): "Signing out no longer invalidates a stolen refresh token.",
    ("prevent_user_existence_errors", "LEGACY"): "Anyone can now find out which user names exist.",
    ("allowed_oauth_flows_user_pool_client", False): "Managed login and the OAuth endpoints stop working for it.",
    ("enable_propagate_additional_user_context_data", True): "The app can now name the IP address that is judged.",
}
_WHEN_ADDED = {
    "callback_urls": "Authorization codes and tokens can be sent there.",
    "supported_identity_providers": "Its users can now sign in.",
    "implicit": "Tokens now travel in URLs.",
    "ALLOW_USER_PASSWORD_AUTH": "Passwords can now be sent as they are.",
    "ALLOW_ADMIN_USER_PASSWORD_AUTH": "Passwords can now be sent as they are.",
}
_WHEN_REMOVED = {
    "callback_urls": "Sign-ins that return there now fail.",
    "supported_identity_providers": "Its users can no longer sign in.",
    "explicit_auth_flows": "Apps that use it now fail.",
    "allowed_oauth_flows": "Apps that use it now fail.",
    "allowed_oauth_scopes": "Apps that ask for it now fail.",
}
_SECRET_EVENTS = {
    "AddUserPoolClientSecret": (
        "secret_added",
        "A client secret was added. Whoever has it can act as this client.",
    ),
    "DeleteUserPoolClientSecret": (
        "secret_deleted",
        "A client secret was deleted. Apps that still use it now fail.",
    ),
}


def compare(comparison: Comparison) -> list[Finding]:
    changed, target, live = by_field(comparison.differences), comparison.target, comparison.live.values
    findings = [_lifetime(token, changed) for token in TOKENS if token.lifetime in changed]
    if units := [token for token in TOKENS if token.unit in changed and token.lifetime not in changed]:
        findings.append(_units(units, target, live))
    for name, field in FIELDS.items():
        if name in changed:
            findings.append(_field(field, changed[name], target[name], live.get(name)))
    return findings


def effect(difference: Difference) -> Effect:
    """An update sends the whole client, so no call is a grant of one named value."""
    name, before, after = difference.field, difference.desired, difference.live
    if any(name == token.lifetime for token in TOKENS):
        widens = parse_duration(after or "0s") > parse_duration(before or "0s")
    elif difference.member:
        widens = after or name.endswith("_attributes")  # an empty list of attributes means the default ones
    else:
        widens = name in FIELDS and FIELDS[name].severity is not Severity.LOW
    return Effect.WIDENING if widens else Effect.OTHER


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


def _field(field: Field, found: list[Difference], desired: object, live: object) -> Finding:
    if isinstance(desired, list):
        message = _set_message(field, found, emptied=not live)
    else:
        meaning = _CONSEQUENCES.get((field.name, live), "") if isinstance(live, str | bool) else ""
        message = f"{field.noun[0].upper()}{field.noun[1:]} is now {_state(live)}, not {_state(desired)}. {meaning}"
    atoms = tuple(difference.atom for difference in found)
    return Finding(
        "value_changed", field.severity, message.strip(), field.name, desired, live, atoms=atoms, restorable=True
    )


def _state(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else show(value)


def _set_message(field: Field, found: list[Difference], emptied: bool) -> str:
    missing, extra = missing_and_extra(found)
    sentences = []
    if extra:
        meanings = dict.fromkeys(_WHEN_ADDED[key] for key in (field.name, *extra) if key in _WHEN_ADDED)
        sentences += [f"Added {count(len(extra), field.noun)}: {series(extra)}.", *meanings]
    if missing:
        sentences.append(
            f"{'Cleared' if emptied else 'Removed'} {count(len(missing), field.noun)}: {series(missing)}."
        )
        if emptied and field.name.endswith("_attributes"):
            sentences.append("An empty list widens access to the default attributes.")
        elif field.name in _WHEN_REMOVED:
            sentences.append(_WHEN_REMOVED[field.name])
    return " ".join(sentences)


def notices(change: Change, before: Values, target: Values) -> list[Finding]:
    if change.refusal or change.rescan:
        return []
    if secret := _SECRET_EVENTS.get(change.trigger.event_name or ""):
        return [
            Finding(secret[0], Severity.HIGH, secret[1], fix="If nobody expected it, rotate the client's secrets.")
        ]
    lost = [
        name
        for name in change.details.get("omitted", ())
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
        FIELDS[name].severity if name in FIELDS else Severity.MEDIUM,
        f"{name} was lost, and is unmanaged, so idwarden does not write it. Last known: {show(before)}.",
        name,
        live=after,
        fix="Set it again, and declare it so that it comes back next time.",
        details={"last_known": before},
    )
