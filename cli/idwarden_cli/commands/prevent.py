"""`idwarden prevent`."""

from collections import Counter
from typing import Annotated, Any

from typer import Context, Option

from idwarden.primitives.clock import iso
from idwarden.primitives.text import count, series
from idwarden_cli import arguments
from idwarden_cli.connection import connect, stored_directory
from idwarden_cli.errors import DRIFT, FINE, Failure
from idwarden_cli.kinds.role_trust.prevent import ways_in
from idwarden_cli.options import Format, Output, Time, example
from idwarden_cli.patches.edits import Tool
from idwarden_cli.prevent import attachments, trusted
from idwarden_cli.prevent.control_policies import ControlPolicies
from idwarden_cli.prevent.formats import as_code
from idwarden_cli.prevent.perimeter import Perimeter
from idwarden_cli.prevent.policies import LARGEST, OrganizationPolicy
from idwarden_cli.prevent.rehearsal import would_deny
from idwarden_cli.terminal import note, print_json, say


@example("prevent --since 90d --format terraform")
def prevent(
    context: Context,
    since: Time = None,
    check: Annotated[bool, Option("--check", help="Exit 2 if one is not attached, or is out of date.")] = False,
    tool: Annotated[Tool | None, Option("--format", case_sensitive=False, help="Print them as code.")] = None,
    output: Output = Format.TABLE,
) -> int:
    if tool and (check or output == "json"):
        raise Failure("--format goes with neither --check nor --output json.")
    connection = connect(context)
    runtime, start = connection.runtime, arguments.moment("--since", since or "30d", connection.clock.now())
    settings, directory = runtime.settings, stored_directory(runtime)
    if not (settings.organization_id and directory.accounts):
        raise Failure("This needs the setting organization_id, and a first sweep. See: idwarden doctor")
    documents = [each for config in runtime.configs.everything().values() for each in config.documents]
    sources = trusted.sources_in(documents)
    if not (break_glass := trusted.responders(sources, by_account=False)):
        raise Failure(
            "No break-glass role is named, so the policies would leave nobody able to act in an emergency.",
            "First apply a Defaults with break_glass_roles, as in examples/defaults.yaml.",
        )
    perimeter = Perimeter(runtime, directory, ways_in(runtime), break_glass)
    policies = [*ControlPolicies(settings, runtime.kinds, sources).fitted(), perimeter.policy]
    if check:
        api = connection.cloud(None).home("organizations", settings.global_region)
        return _checked(
            [flaw for each in policies for flaw in attachments.flaws(api, each, settings, directory)], output
        )
    limits = [
        *(line for each in policies for line in each.not_expressed),
        *trusted.wider_than_config(sources, documents),
    ]
    denied = [*would_deny(runtime, policies, attachments.bound_accounts(settings, directory), start)]
    denied += [
        {"policy": "perimeter", "time": None, "actor": whom, "action": "assume the role", "resource": role}
        for role, whom in perimeter.closed
    ]
    policies, targets = [each for each in policies if each.statements], attachments.targets(settings, directory)
    if output == "json":
        listed = [
            {"name": each.name, "type": each.type, "document": each.document, "targets": targets}
            for each in policies
        ]
        print_json({"policies": listed, "would_deny": denied, "not_expressed": limits})
        return FINE
    if tool:
        print(as_code(tool, policies, targets))
    else:
        _print_policies(policies, targets)
    _print_rehearsal(denied, limits, start)
    return FINE


def _checked(flaws: list[str], output: Format) -> int:
    if output == "json":
        print_json(flaws)
    else:
        for line in (
            [*flaws, "To print them anew, run: idwarden prevent"]
            if flaws
            else ["All are attached, and up to date."]
        ):
            say(line)
    return DRIFT if flaws else FINE


def _print_policies(policies: list[OrganizationPolicy], targets: list[str]) -> None:
    for each in policies:
        size = f"{len(each.content):,} of {LARGEST[each.type]:,} characters"
        say((each.full_name, "bold"), f" ({each.type}, {size}). Attach it to: {', '.join(targets)}")
        print(each.content, end="\n\n")


def _print_rehearsal(denied: list[dict[str, Any]], limits: list[str], since: float) -> None:
    note(("What they do not bind:", "bold"))
    for line in limits:
        note(f"  {line}")
    calls = [each for each in denied if each["time"]]
    note((f"Since {iso(since)} they would have denied {count(len(calls), 'recorded call')}.", "bold"))
    actions: dict[str, set[str]] = {}
    for each in calls:
        actions.setdefault(each["actor"], set()).add(each["action"])
    for actor, number in Counter(each["actor"] for each in calls).most_common():
        note(f"  {actor}: {count(number, 'call')} of {series(sorted(actions[actor]), 4)}")
    for each in denied[len(calls) :]:
        note(f"perimeter would close a way into {each['resource']}: {each['actor']}")
    note(f"{'Trust any of those that should go on. ' * bool(denied)}Nothing has been attached.")
