"""The control function's commands, and the arguments that each takes."""

from collections.abc import Callable
from typing import Any

from idwarden.config.documents import ACCOUNT
from idwarden.config.shapes import ANYTHING, BOOLEAN, At, Shape, choice, duration, integer, listing, mapping, text
from idwarden.control import configuring, distrusting, operating, undoing
from idwarden.control.request import Forbidden, Refused, Request, checked
from idwarden.control.teams import teams_of
from idwarden.coverage.forwarding import COVERAGE
from idwarden.kinds import KINDS
from idwarden.model import Actor, Finding, Outcome, Severity
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import deployment_record
from idwarden.store.undos import SHARED_CALLS

SOURCE = text(r"[\w./:@-]+", "a source name, which has letters, digits and ._/:@- only", 128)


def _read_pins(value: Any, at: At) -> Any:
    if not isinstance(value, dict) or not all(isinstance(each, str) for each in value.values()):
        raise ValueError("expected names and their IDs.")
    return value


def _read_atoms(value: Any, at: At) -> Any:
    if not isinstance(value, dict):
        raise ValueError("expected values by their names.")
    return value


_RESOURCE = {"resource": text(r"([0-9]{12}/[a-z0-9-]+|policy/\w+)/.+", "a resource ID")}
_REASON = {"reason": text(longest=500)}
_EDIT = mapping(
    {
        **_RESOURCE,
        "revision": integer(0, 10**10),
        "put": listing(mapping({"body": ANYTHING, "pins": Shape(_read_pins, {})}, ("body",))),
        "remove": listing(Shape(lambda value, at: str(value), {})),
    },
    ("resource", "revision"),
)
_ORDER = {**_RESOURCE, **_REASON, "shown": text(), "parts": listing(ACCOUNT)}
_DISTRUST = mapping(
    {
        "role": text(r"[\w+=,.@-]+", "a role's name", 64),
        "accounts": listing(ACCOUNT, 1000),
        "since": integer(0, 10**10),
        "until": integer(0, 10**10),
        "session": text(r"[\w+=,.@-]+", "a session's name", 64),
        **_REASON,
    },
    ("role", "accounts", "since", "reason"),
)
_UNDO = mapping(
    {
        **_RESOURCE,
        "values": Shape(_read_atoms, {}),
        "calls": listing(text(f"({'|'.join(SHARED_CALLS)}) .+", "a call that undo makes")),
        "undoes": listing(text(longest=64)),
    },
    ("resource", "values", "calls", "undoes"),
)
_COMMANDS: dict[str, tuple[Callable[[Runtime, Request], dict[str, Any]], Shape]] = {
    "apply": (
        configuring.apply,
        mapping(
            {
                "resources": listing(_EDIT, 500),
                "source": SOURCE,
                "commit": text(longest=200),
                "take_over": BOOLEAN,
                "dry_run": BOOLEAN,
                **_REASON,
            },
            ("resources", "source"),
        ),
    ),
    "forget": (configuring.forget, mapping(_RESOURCE | _REASON, ("resource",))),
    "exempt": (
        configuring.exempt,
        mapping({**_RESOURCE, **_REASON, "for": duration("1s", "90d")}, ("resource", "reason", "for")),
    ),
    "pause": (operating.pause, mapping({"for": duration("1s", "365d"), **_REASON})),
    "resume": (operating.resume, mapping({"approved": listing(text(), 100_000), **_REASON})),
    "sweep": (operating.sweep, mapping({"accounts": listing(ACCOUNT), "kinds": listing(choice(*KINDS, COVERAGE))})),
    "accept": (
        operating.order,
        mapping({**_ORDER, "actor": text(longest=600), "with_changes": BOOLEAN}, ("resource", "shown")),
    ),
    "restore": (operating.order, mapping(_ORDER, ("resource", "shown"))),
    "undo": (
        undoing.undo,
        mapping({"resources": listing(_UNDO, 50), "of": text(longest=1000), **_REASON}, ("resources", "of")),
    ),
    "distrust": (distrusting.distrust, _DISTRUST),
    **{
        each.name: (
            operating.order,
            mapping({**_RESOURCE, **_REASON, **each.arguments}, ("resource", *each.required)),
        )
        for kind in KINDS.values()
        for each in kind.commands
    },
    "test_alert": (operating.test_alert, mapping({})),
    "replay": (operating.replay, mapping({})),
}


def run(runtime: Runtime, id: str, actor: Actor, payload: Any) -> dict[str, Any]:
    command = payload.get("command") if isinstance(payload, dict) else None
    if not isinstance(command, str) or command not in _COMMANDS:
        raise Refused("This deployment does not know that command. Is the CLI newer than the stack?")
    action, shape = _COMMANDS[command]
    request = Request(id, actor, command, checked(shape, payload.get("arguments", {})))
    try:
        return action(runtime, replace(request, teams=teams_of(runtime, actor, command)))
    except Forbidden as refusal:
        finding = Finding("command_refused", Severity.LOW, str(refusal))
        runtime.audit.add(
            deployment_record(runtime, "commands", Outcome.REJECTED, request.trigger(), finding, actor=actor)
        )
        raise
