"""A Terraform plan as what it does to each guarded resource: its values before, and after."""

from dataclasses import dataclass, field, replace

from idwarden_cli.files.text import BadFile, display_name, read_text
from idwarden_cli.files.trees import read_trees
from idwarden_cli.importers.formats import LARGEST_MEGABYTES
from idwarden_cli.importers.resources import (
    ABSENT,
    PENDING,
    SECRET,
    Json,
    Malformed,
    Resource,
    fold,
    folded,
    mapping_in,
    mappings_in,
    text_of,
)
from idwarden_cli.importers.terraform import marked, masked, resource, type_of
from idwarden_cli.importers.terraform_plan import read_plan
from idwarden_cli.importers.unread import unread

MOST_RESOURCES = 50_000  # of the types that idwarden guards, each of which is held in memory in several forms
_HOW = "Save a plan with -out, and give the gate what `terraform show -json` prints of it"


@dataclass
class Plan:
    before: list[Resource] = field(default_factory=list)
    after: list[Resource] = field(default_factory=list)
    at_least: list[Resource] = field(default_factory=list)  # `after`, without what is known only after apply
    actions: dict[str, list[str]] = field(default_factory=dict)  # by address, of those that change
    vanished: set[str] = field(default_factory=set)  # addresses that the plan's refresh found deleted
    traps: dict[str, list[str]] = field(default_factory=dict)  # by address: what its importer warns of
    new_policies: set[str] = field(default_factory=set)  # the names of the IAM policies that it creates
    whole: bool = True

    def changes(self, *resources: Resource) -> bool:
        return any(each.address in self.actions for each in resources)


def load_plan(path: str) -> Plan:
    file = display_name(path)
    try:
        trees = read_trees(file, read_text(path, LARGEST_MEGABYTES))
    except BadFile as error:
        raise BadFile(file, error.line, f"{error.cause} {_HOW}.") if "not " in error.cause else error from None
    body = trees[0].value if len(trees) == 1 else None
    if not (
        isinstance(body, dict) and "format_version" in body and body.keys() & {"resource_changes", "planned_values"}
    ):
        raise BadFile(file, None, f"this is not one Terraform plan. {_HOW}.")
    try:
        return _plan(file, body)
    except Malformed as error:
        raise BadFile(file, None, f"{error}.") from None


def _check_size(resources: int) -> None:
    if resources > MOST_RESOURCES:
        raise Malformed(f"the plan has more than {MOST_RESOURCES:,} resources of guarded types, which is the limit")


def _plan(file: str, body: Json) -> Plan:
    plan = Plan(whole=body.get("complete") is not False)
    changes = {
        text_of(entry.get("address")): entry
        for entry in mappings_in(body, "resource_changes")
        if entry.get("mode") != "data" and not entry.get("deposed") and _actions(entry) != ["forget"]
    }
    _check_size(sum(type_of(entry) is not None for entry in changes.values()))
    for each in read_plan(file, body, lambda _: None):
        _check_size(len(plan.after) + 1)
        change = mapping_in(changes.get(each.address, {}), "change")
        plan.after.append(sent := _as_sent(each, change))
        plan.at_least += _known_part(sent, change)
    plan.actions = {address: _actions(entry) for address, entry in changes.items() if _actions(entry) != ["no-op"]}
    if "resource_changes" not in body:
        plan.actions = {each.address: ["update"] for each in plan.after}
    gone = {
        address: entry
        for entry in mappings_in(body, "resource_drift")
        if plan.actions.get(address := text_of(entry.get("address"))) == ["create"]
        and (type := type_of(entry))
        and type.main
    }
    plan.vanished, planned = set(gone), {each.address: each for each in plan.after}
    for address, entry in (changes | gone).items():
        change = mapping_in(entry, "change")
        if entry.get("type") == "aws_iam_policy" and "create" in _actions(entry):
            plan.new_policies.add(text_of(mapping_in(change, "after").get("name")))
        if not (type := type_of(entry)):
            plan.before += unread(file, address, text_of(entry.get("type"))) if "delete" in _actions(entry) else ()
        elif values := masked(mapping_in(change, "before"), marked(change.get("before_sensitive"))):
            before = resource(type, file, address, values, {"identity": change.get("before_identity")})
            plan.before.append(_as_sent(replace(before, proposed=True), change))
            if address in planned and address not in gone:
                plan.traps[address] = [*type.plan_warnings(before.properties, planned[address])]
    return plan


def _actions(entry: Json) -> list[str]:
    given = mapping_in(entry, "change").get("actions")
    return [*map(text_of, given)] if isinstance(given, list) else ["update"]


def _as_sent(found: Resource, change: Json) -> Resource:
    """Here a value is what will be sent, whoever wrote it. A sensitive one that stays as it is changes nothing."""
    before, after = folded(mapping_in(change, "before")), folded(mapping_in(change, "after"))
    properties = {
        name: ABSENT if value is SECRET and name in before and before[name] == after.get(name) else value
        for name, value in found.properties.items()
    }
    return replace(found, properties=properties, declared=properties, doubt=None)


def _known_part(found: Resource, change: Json) -> list[Resource]:
    """A list keeps its known members. A resource that adds an unknown member to another's list is left out."""
    after, sensitive = folded(mapping_in(change, "after")), {*map(fold, marked(change.get("after_sensitive")))}
    members = {
        name: [each for each in after[name] if isinstance(each, str)]
        for name, value in found.properties.items()
        if value is PENDING and isinstance(after.get(name), list) and name not in sensitive
    }
    properties = found.properties | members
    doubtful = any(each is PENDING or each is SECRET for each in properties.values())
    return (
        []
        if doubtful and not (found.type.main or found.type.context)
        else [replace(found, properties=properties, declared=properties)]
    )
