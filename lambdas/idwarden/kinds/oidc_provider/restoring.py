"""One call for each audience. A provider is never made anew, and nobody else's audience is ever resent."""

from idwarden.kinds.oidc_provider.identity import AUDIENCES, THUMBPRINTS
from idwarden.kinds.protocol import Comparison, Step
from idwarden.values import by_field, member_atom, missing_and_extra, overlay

_ADD, _REMOVE, _SET_THUMBPRINTS = OPERATIONS = (
    "AddClientIDToOpenIDConnectProvider",
    "RemoveClientIDFromOpenIDConnectProvider",
    "UpdateOpenIDConnectProviderThumbprint",
)


def plan(comparison: Comparison) -> list[Step]:
    changed, provider = by_field(comparison.differences), {"OpenIDConnectProviderArn": comparison.live.arn}
    missing, extra = missing_and_extra(changed.get(AUDIENCES, []))
    # Removing comes first, to make room.
    steps = [
        Step(
            f"{verb} audience {audience}",
            "iam",
            operation,
            {**provider, "ClientID": audience},
            atoms=(member_atom(AUDIENCES, audience),),
        )
        for verb, operation, audiences in (("remove", _REMOVE, extra), ("add", _ADD, missing))
        for audience in audiences
    ]
    if THUMBPRINTS in changed:
        thumbprints = overlay(comparison.live.values, {each.atom: each.desired for each in changed[THUMBPRINTS]})[
            THUMBPRINTS
        ]
        steps.append(
            Step(
                "set thumbprints",
                "iam",
                _SET_THUMBPRINTS,
                {**provider, "ThumbprintList": thumbprints},
                resends=(THUMBPRINTS,),
                atoms=tuple(each.atom for each in changed[THUMBPRINTS]),
            )
        )
    return steps
