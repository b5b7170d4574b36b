"""A Terraform plan as what it does to each guarded resource: its values before, and after."""

from dataclasses import dataclass, field, replace

from idwarden_cli.files.text import BadFile, display_name, read_text
from idwarden_cli.files.trees import read_trees
from idwarden_cli.importers.formats import LARGEST_MEGABYTES
from idwarden_cli.importers.resources import Json, Malformed, Resource, mapping_in, mappings_in, text_of
from idwarden_cli.importers.terraform import marked, masked, resource, type_of
from idwarden_cli.importers.terraform_plan import read_plan
from idwarden_cli.importers.unread import unread

_HOW = "Save a plan with -out, and give the gate what `terraform show -json` prints of it"


@dataclass
class Plan:
    before: list[Resource] = field(default_factory=list)
    after: list[Resource] = field(default_factory=list)
    actions: dict[str, list[str]] = field(default_factory=dict)  # by address, of those that change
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


def _plan(file: str, body: Json) -> Plan:
    # Here a value is what will be sent, whoever wrote it.
    after = [replace(each, declared=each.properties, doubt=None) for each in read_plan(file, body, lambda _: None)]
    plan, planned = (
        Plan(after=after, whole=body.get("complete") is not False),
        {each.address: each for each in after},
    )
    if "resource_changes" not in body:
        plan.actions = {each.address: ["update"] for each in after}
    for entry in mappings_in(body, "resource_changes"):
        address, change = text_of(entry.get("address")), mapping_in(entry, "change")
        actions = (
            [text_of(each) for each in change["actions"]] if isinstance(change.get("actions"), list) else ["update"]
        )
        if entry.get("mode") == "data" or entry.get("deposed") or actions == ["forget"]:
            continue
        if actions != ["no-op"]:
            plan.actions[address] = actions
        if entry.get("type") == "aws_iam_policy" and "create" in actions:
            plan.new_policies.add(text_of(mapping_in(change, "after").get("name")))
        if not (type := type_of(entry)):
            plan.before += unread(file, address, text_of(entry.get("type"))) if "delete" in actions else ()
        elif values := masked(mapping_in(change, "before"), marked(change.get("before_sensitive"))):
            before = resource(type, file, address, values, {"identity": change.get("before_identity")})
            plan.before.append(replace(before, declared=before.properties, proposed=True))
            if address in planned:
                plan.traps[address] = [*type.plan_warnings(before.properties, planned[address])]
    return plan
