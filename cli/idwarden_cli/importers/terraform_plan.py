"""What `show -json` prints of a plan: the resources as they will be once it has been applied."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from idwarden_cli.importers.resources import (
    COMPUTED,
    PENDING,
    SECRET,
    Json,
    Malformed,
    Resource,
    Type,
    Unknown,
    fold,
    folded,
    mapping_in,
    mappings_in,
    text_of,
)
from idwarden_cli.importers.terraform import (
    marked,
    masked,
    module_resources,
    read_shown,
    resource,
    type_of,
    unread_in,
)
from idwarden_cli.importers.terraform_references import Configuration

_OWN_ARN = {"arn", "permission_set_arn"}  # of a set, in the aws and awscc providers
_UNJOINED = Unknown("names a new permission set in a way that a plan does not record", pending=True)
_PARTIAL = Unknown("may be incomplete in a plan that was made with -target")


def read_plan(file: str, plan: Json, warn: Callable[[str], None]) -> Iterator[Resource]:
    if plan.get("errored"):
        raise Malformed("planning failed, so this plan is incomplete")
    if "resource_changes" not in plan:
        yield from (replace(each, proposed=True) for each in read_shown(file, mapping_in(plan, "planned_values")))
        return
    # Data sources that have been read are only here.
    known = mapping_in(mapping_in(plan, "prior_state"), "values")
    read = [each for each in module_resources(mapping_in(known, "root_module")) if each.get("mode") == "data"]
    yield from read_shown(file, {"root_module": {"resources": read}})

    staying = [
        (type, entry)
        for entry in mappings_in(plan, "resource_changes")
        if (type := type_of(entry)) and not entry.get("deposed") and _stays(mapping_in(entry, "change"))
    ]
    for entry in mappings_in(plan, "resource_changes"):
        if not type_of(entry) and isinstance(entry.get("change"), dict) and _stays(entry["change"]):
            yield from unread_in(file, entry, text_of(entry.get("address")))
    new_sets = [
        text_of(entry.get("address"))
        for type, entry in staying
        if type.joined_by and _OWN_ARN.intersection(marked(entry["change"].get("after_unknown")))
    ]
    configuration = Configuration(mapping_in(plan, "configuration"), new_sets)
    for type, entry in staying:
        planned = _planned(type, file, entry, configuration)
        before = masked(mapping_in(entry["change"], "before"), marked(entry["change"].get("before_sensitive")))
        for warning in type.plan_warnings(folded(before), planned):
            warn(f"{planned.where}: {warning}")
        yield replace(planned, doubt=_PARTIAL) if plan.get("complete") is False else planned


def _stays(change: Json) -> bool:
    """Every value of a new resource may be unknown."""
    return bool(change.get("after") or change.get("after_unknown"))


def _planned(type: Type, file: str, entry: Json, configuration: Configuration) -> Resource:
    address, change = text_of(entry.get("address")), entry["change"]
    expressions = configuration.expressions(address)
    after = masked(mapping_in(change, "after"), marked(change.get("after_sensitive")))
    unknown = marked(change.get("after_unknown"))
    for name in unknown:
        unasked = expressions is not None and name not in expressions and change["after_unknown"][name] is True
        after[name] = COMPUTED if unasked else PENDING
    # Until a set has an ARN, its address does that job.
    if type.joined_by:
        after |= dict.fromkeys(_OWN_ARN.intersection(unknown), f"{file}#{address}")
    elif "permission_set_arn" in unknown:
        target = configuration.set_of(address)
        after["permission_set_arn"] = f"{file}#{target}" if target else _UNJOINED
    # An existing provider's audiences may be under ignore_changes, so only a constant says which are its own.
    computed = {
        name: value for name, value in after.items() if name != "client_id_list" or not change.get("before")
    }
    declared = {
        fold(name): expression.get("constant_value", computed.get(name))
        for name, expression in (expressions or {}).items()
        if isinstance(expression, dict) and after.get(name) is not SECRET
    }
    found = resource(type, file, address, after, {"identity": change.get("after_identity")})
    return replace(found, proposed=True, declared=declared, region=found.region or configuration.region(address))
