"""A Terraform plan as what it does to each guarded resource: its values before, and after."""

from dataclasses import dataclass, field, replace

from idwarden_cli.files.text import BadFile, display_name, read_text
from idwarden_cli.files.trees import read_trees
from idwarden_cli.gate.changes import Change, Changes
from idwarden_cli.gate.foresight import SHARED_TYPES, Foreseen, foresee
from idwarden_cli.importers.formats import LARGEST_MEGABYTES
from idwarden_cli.importers.resources import (
    PENDING,
    SECRET,
    Json,
    Malformed,
    Resource,
    agreed,
    folded,
    mapping_in,
    mappings_in,
    place_in,
    text_of,
)
from idwarden_cli.importers.terraform import resource, type_of
from idwarden_cli.importers.terraform_plan import read_plan
from idwarden_cli.importers.unread import unread

SOME_ACCOUNT = "000000000000"  # in the ARNs of new resources, while their account is not known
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
    shared: list[Change] = field(default_factory=list)  # to managed policies and to IAM groups' policies
    types: set[str] = field(default_factory=set)
    sensitive: set[str] = field(default_factory=set)  # the addresses of those whose values must not be printed
    foreseen: Foreseen = field(default_factory=Foreseen)
    account: str | None = None
    whole: bool = True

    @property
    def new_policies(self) -> set[str]:
        """The names of the IAM policies that it creates."""
        made = (each for each in self.shared if "create" in self.actions.get(each.address, ()))
        return {text_of(each.after.get("name")) for each in made if each.type == "aws_iam_policy"}

    def changes(self, *resources: Resource) -> bool:
        return any(each.address in self.actions for each in resources)


def load_plan(path: str, account: str | None) -> Plan:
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
        return _plan(file, body, account)
    except Malformed as error:
        raise BadFile(file, None, f"{error}.") from None


def _check_size(resources: int) -> None:
    if resources > MOST_RESOURCES:
        raise Malformed(f"the plan has more than {MOST_RESOURCES:,} resources of guarded types, which is the limit")


def _plan(file: str, body: Json, account: str | None) -> Plan:
    _check_size(sum(type_of(entry) is not None for entry in mappings_in(body, "resource_changes")))
    plan = _foreseen(body, account)
    changes = {
        text_of(entry.get("address")): entry
        for entry in mappings_in(body, "resource_changes")
        if entry.get("mode") != "data" and not entry.get("deposed") and _actions(entry) != ["forget"]
    }
    for each in read_plan(file, body, lambda _: None):
        _check_size(len(plan.after) + 1 - len(plan.foreseen.copies))
        change = mapping_in(changes.get(each.address, {}), "change")
        plan.after.append(sent := _as_sent(each))
        if (certain := plan.foreseen.certain.get(each.address, {})) is not None:
            plan.at_least += _known_part(replace(sent, properties=sent.properties | folded(certain)), change)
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
        if not (type := type_of(entry)):
            plan.before += unread(file, address, text_of(entry.get("type"))) if "delete" in _actions(entry) else ()
        elif values := mapping_in(change, "before"):
            before = resource(type, file, address, values, {"identity": change.get("before_identity")})
            plan.before.append(_as_sent(replace(before, proposed=True)))
            if address in planned and address not in gone:
                plan.traps[address] = [*type.plan_warnings(before.properties, planned[address])]
    return plan


def _foreseen(body: Json, account: str | None) -> Plan:
    """Fills in the body, too."""
    changes = Changes(body)
    account = account or _account_in(body, changes)
    foreseen = foresee(changes, f"arn:aws:iam::{account or SOME_ACCOUNT}:")
    mappings_in(body, "resource_changes").extend(foreseen.copies)
    return Plan(
        shared=[each for each in changes.of_type(*SHARED_TYPES) if each.is_changed],
        types={each.type for each in changes.all if each.after or each.unknown},
        sensitive={each.address for each in (*changes.all, *changes.drift) if each.is_sensitive},
        foreseen=foreseen,
        account=account,
        whole=body.get("complete") is not False,
    )


def _account_in(body: Json, changes: Changes) -> str | None:
    """Only that of a plan with one provider, since another may work in any account."""
    providers = mapping_in(mapping_in(body, "configuration"), "provider_config")
    if sum(key.startswith("aws") or ":aws" in key for key in providers) != 1:
        return None
    return agreed({place_in(each.after.get("arn")) for each in changes.all if each.type.startswith("aws_iam_")})[0]


def _actions(entry: Json) -> list[str]:
    given = mapping_in(entry, "change").get("actions")
    return [*map(text_of, given)] if isinstance(given, list) else ["update"]


def _as_sent(found: Resource) -> Resource:
    """Here a value is what will be sent, whoever wrote it."""
    return replace(found, declared=found.properties, doubt=None)


def _known_part(found: Resource, change: Json) -> list[Resource]:
    """A list keeps its known members. A resource that adds an unknown member to another's list is left out."""
    after = folded(mapping_in(change, "after"))
    members = {
        name: [each for each in after[name] if isinstance(each, str)]
        for name, value in found.properties.items()
        if value is PENDING and isinstance(after.get(name), list)
    }
    properties = found.properties | members
    doubtful = any(each is PENDING or each is SECRET for each in properties.values())
    return (
        []
        if doubtful and not (found.type.main or found.type.context)
        else [replace(found, properties=properties, declared=properties)]
    )
