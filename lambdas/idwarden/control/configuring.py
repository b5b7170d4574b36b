"""`apply`, `forget` and `exempt`: the commands that change the desired config."""

from typing import Any

from idwarden.aws.directory import account_name, directory
from idwarden.config.documents import POLICY_PREFIX, Accepted, Config, Document, Exemption
from idwarden.control.edits import Consequences, Edit, belongs_elsewhere, blank_config, breaks_rules
from idwarden.control.request import Forbidden, Refused, Request, wait_for_next_second
from idwarden.control.teams import admitting_team, check_order
from idwarden.kinds import kind_of
from idwarden.model import GLOBAL, Cause, Change, FieldChange, Mode, Outcome, Place, Record
from idwarden.model.records import new_id
from idwarden.model.values import EXISTS
from idwarden.notices.rules import Why
from idwarden.policy.parsing import parse_document
from idwarden.primitives.clock import iso
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import guard_weakened
from idwarden.store.fleet import Fleet, change_fleet, read_fleet
from idwarden.store.table import Conflict, Write
from idwarden.sweeps.fanout import AccountSweep, queue_changes, sweep_accounts

_CONCURRENT = "was changed by somebody else since it was planned. Run the command again to see their change."


def apply(runtime: Runtime, request: Request) -> dict[str, Any]:
    """Checks every resource before it stores any."""
    arguments = request.arguments
    stored = runtime.configs.get([each["resource"] for each in arguments["resources"]])
    edits = [
        _edited(runtime, each, stored.get(each["resource"]), arguments["source"]) for each in arguments["resources"]
    ]
    if len({edit.resource for edit in edits}) < len(edits):
        raise Refused("The request names a resource twice.")
    revision = read_fleet(runtime.table).value.policy_revision
    seen = Consequences(runtime, edits, runtime.configs.policies(revision))
    edits = [_stored_by(admitting_team(runtime, request, edit, seen), edit) for edit in edits]
    for edit in edits:
        _check(runtime, request, edit, seen)
    if arguments.get("dry_run"):
        return {"applied": 0}
    _store(runtime, request, edits, seen, revision)
    return {"applied": len(edits)}


def _stored_by(team: str, edit: Edit) -> Edit:
    documents = tuple(replace(each, team=team) if each in edit.put else each for each in edit.new.documents)
    return Edit(edit.old, replace(edit.new, documents=documents))


def _check(runtime: Runtime, request: Request, edit: Edit, seen: Consequences) -> None:
    if (sources := edit.taken_from(request.arguments["source"])) and not request.arguments.get("take_over"):
        raise Forbidden(belongs_elsewhere(edit.resource, sources))
    if edit.put and edit.old.kind == "Team" and not runtime.settings.operators:
        raise Refused("No Team is stored while the operators setting is unset: nobody could do everything then.")
    if broken := seen.violations(edit):
        raise Forbidden(breaks_rules(edit.resource, broken))


def _store(runtime: Runtime, request: Request, edits: list[Edit], seen: Consequences, revision: int) -> None:
    """What is weakened is told with the first save, so that no failure leaves a change untold."""
    cause = Cause.APPLY if request.command == "apply" else Cause.COMMAND
    weakened, alerts, saved = seen.weakened(), [], []
    if weakened:
        sentences = [each for found in weakened.values() for each in found]
        accounts = {Place.of(each).account for each in weakened if kind_of(each)}
        alert = guard_weakened(runtime, request.trigger(cause), request.actor, sentences)
        alerts = [runtime.audit.adding(replace(alert, affected_accounts=tuple(sorted(accounts)) or None))]
    try:
        for edit in edits:
            record = _record(runtime, request, edit.new, cause, document_changes(edit.old, edit.new))
            told = {"weakened": weakened[edit.resource][:50]} if edit.resource in weakened else {}
            _save(runtime, edit.new, replace(record, details=record.details | told), revision, *alerts)
            saved.append(edit.new)
            alerts, revision = [], revision + edit.is_policy
    finally:
        finished = runtime.clock.now()
        _look_again(runtime, request, saved)
    wait_for_next_second(runtime, finished)


def declaring(config: Config, documents: tuple[Document, ...], now: float) -> Config:
    kind = kind_of(config.resource)
    return config.declaring(documents, now, kind.documents.piecewise if kind else frozenset())


def forget(runtime: Runtime, request: Request) -> dict[str, Any]:
    old = _managed(runtime, request.arguments["resource"])
    new = replace(old.declaring((), runtime.clock.now()), exemption=None, forgotten=True)
    if kind_of(old.resource) and (read := runtime.resources.state(old.resource).read).latest and not read.values:
        # It has been deleted, and that was meant.
        new = replace(new, accepted=new.accepted | {EXISTS: Accepted(False, runtime.clock.now())})
    edit, revision = Edit(old, new), read_fleet(runtime.table).value.policy_revision
    seen = Consequences(runtime, [edit], runtime.configs.policies(revision))
    admitting_team(runtime, request, edit, seen)
    _store(runtime, request, [edit], seen, revision)
    return {}


def exempt(runtime: Runtime, request: Request) -> dict[str, Any]:
    check_order(runtime, request)
    old = _managed(runtime, request.arguments["resource"])
    if not kind_of(old.resource):
        raise Refused(f"{old.resource} is a policy, and is never restored.")
    until = runtime.clock.now() + parse_duration(request.arguments["for"])
    new = replace(
        old, exemption=Exemption(until, request.arguments["reason"], request.actor.arn, runtime.clock.now())
    )
    change = FieldChange("exempt_until", old.exemption and iso(old.exemption.until), iso(until))
    save_config(runtime, request, new, change)
    return {"until": iso(until)}


def save_config(runtime: Runtime, request: Request, config: Config, change: FieldChange) -> None:
    """For a change that leaves its documents as they are."""
    _save(runtime, config, _record(runtime, request, config, Cause.COMMAND, (change,)))
    _look_again(runtime, request, [config])


def _managed(runtime: Runtime, resource: str) -> Config:
    config = runtime.configs.get([resource]).get(resource)
    if config is None or not config.documents:
        raise Refused(f"{resource} has no desired config.", 404)
    return config


def _edited(runtime: Runtime, edit: dict[str, Any], stored: Config | None, source: str) -> Edit:
    resource, kind = edit["resource"], kind_of(edit["resource"])
    added = [
        replace(_document(each["body"], resource), pins=each.get("pins", {}), source=source)
        for each in edit.get("put", ())
    ]
    if not (stored or added):
        raise Refused(f"{resource} has no desired config.", 404)
    if kind and kind.name not in runtime.kinds:
        raise Refused(f"This deployment does not guard {kind.noun}s. See its kinds setting.")
    blank = blank_config(resource)
    old = replace(stored or blank, kind=blank.kind)  # version 0.1.0 took a policy named sso for a permission set
    if old.revision != edit["revision"]:
        raise Refused(f"{resource} {_CONCURRENT}", 409)
    slots = {each.slot: each for each in old.documents if each.slot not in edit.get("remove", ())}
    documents = tuple((slots | {each.slot: each for each in added}).values())
    if kind and added and (problems := kind.documents.review(documents)):
        raise Refused(f"{resource}: {' '.join(problems)}")
    return Edit(old, declaring(old, documents, runtime.clock.now()))


def _document(body: Any, resource: str) -> Document:
    document, problems = parse_document(body)
    if errors := [f"{'.'.join(map(str, each.path))}: {each.message}" for each in problems if not each.warning]:
        raise Refused(f"{resource}: {' '.join(errors)}")
    if document is None or document.resource != resource or not document.complete:
        raise Refused(f"{resource}: the document does not name this resource.")
    return document


def document_fields(config: Config) -> dict[str, Any]:
    return {
        f"{document.slot} {name}".strip(): value
        for document in config.documents
        for name, value in (
            {key: each for key, each in document.body.items() if key != "spec"}
            | document.spec
            | {"source": document.source}
        ).items()
    }


def document_changes(old: Config, new: Config) -> tuple[FieldChange, ...]:
    before, after = document_fields(old), document_fields(new)
    return tuple(
        FieldChange(name, before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    )


def _record(
    runtime: Runtime, request: Request, config: Config, cause: Cause, changes: tuple[FieldChange, ...]
) -> Record:
    now, policy = runtime.clock.now(), config.resource.startswith(POLICY_PREFIX)
    place = Place(runtime.settings.account, GLOBAL, "") if policy else Place.of(config.resource)
    main, kind = config.main, kind_of(config.resource)
    record = Record(
        id=new_id(now),
        time=iso(now),
        kind=config.kind,
        resource=config.resource,
        account=place.account,
        region=place.region,
        outcome=Outcome.CONFIG_CHANGED,
        trigger=request.trigger(cause),
        name=kind.documents.name_of(config.resource, main.values if main else {})
        if kind
        else config.resource.rpartition("/")[2],
        account_name=account_name(runtime.cloud, place.account),
        owner=main.body.get("owner") if main else None,
        mode=Mode(main.body.get("mode", Mode.ALERT)) if main else Mode.ALERT,
        actor=request.actor,
        changes=changes,
        details={"revision": config.revision + 1},
    )

    return Why.BOOKKEEPING.given_to(record)


def _save(runtime: Runtime, config: Config, record: Record, policy_revision: int = 0, *also: Write) -> None:
    def with_next_policies(fleet: Fleet) -> Fleet:
        # Two changes that each leave the guard as it is may weaken it together.
        if fleet.policy_revision != policy_revision:
            raise Refused(f"A policy {_CONCURRENT}", 409)
        return replace(fleet, policy_revision=policy_revision + 1)

    saving = runtime.configs.saving(config, runtime.clock.now(), record.trigger, record.actor)
    writes = [*saving, runtime.audit.adding(record), *also]
    try:
        if config.resource.startswith(POLICY_PREFIX):
            change_fleet(runtime.table, with_next_policies, *writes)
        else:
            runtime.table.write(*writes)
    except Conflict:
        raise Refused(f"{config.resource} {_CONCURRENT}", 409) from None


def _look_again(runtime: Runtime, request: Request, configs: list[Config]) -> None:
    changes = [
        Change(config.kind, config.resource, runtime.clock.now(), request.trigger(Cause.APPLY), request.actor)
        for config in configs
        if kind_of(config.resource) and config.kind in runtime.kinds
    ]
    queue_changes(runtime, changes)
    if any(config.resource.startswith(POLICY_PREFIX) for config in configs):
        accounts = directory(runtime.cloud).covered(runtime.settings)
        sweep_accounts(runtime, [AccountSweep(account, tuple(runtime.kinds), parts=False) for account in accounts])
