"""`apply`, `forget` and `exempt`: the commands that change the desired config."""

from typing import Any

from idwarden.aws.directory import account_name, directory
from idwarden.config.documents import POLICY_PREFIX, Config, Document, Exemption
from idwarden.control.request import Refused, Request, wait_for_next_second
from idwarden.kinds import kind_of
from idwarden.model import GLOBAL, Cause, Change, FieldChange, Mode, Outcome, Place, Record
from idwarden.model.records import new_id
from idwarden.policy.parsing import parse_document
from idwarden.primitives.clock import iso
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.fleet import change_fleet
from idwarden.store.table import Conflict
from idwarden.sweeps.fanout import AccountSweep, queue_changes, sweep_accounts

_CONCURRENT = "was changed by somebody else since it was planned. Run the command again to see their change."


def apply(runtime: Runtime, request: Request) -> dict[str, Any]:
    """Checks every resource before it stores any."""
    edits = request.arguments["resources"]
    stored = runtime.configs.get([edit["resource"] for edit in edits])
    planned = [_edited(runtime, edit, stored.get(edit["resource"]), request.arguments["source"]) for edit in edits]
    saved = []
    try:
        for old, documents in planned:
            new = declaring(old, documents, runtime.clock.now())
            _save(runtime, request, new, Cause.APPLY, document_changes(old, new))
            saved.append(new)
    finally:
        finished = runtime.clock.now()
        _look_again(runtime, request, saved)
    wait_for_next_second(runtime, finished)
    return {"applied": len(saved)}


def declaring(config: Config, documents: tuple[Document, ...], now: float) -> Config:
    kind = kind_of(config.resource)
    return config.declaring(documents, now, kind.documents.piecewise if kind else frozenset())


def forget(runtime: Runtime, request: Request) -> dict[str, Any]:
    old = _managed(runtime, request.arguments["resource"])
    new = replace(old.declaring((), runtime.clock.now()), exemption=None, forgotten=True)
    _save(runtime, request, new, Cause.COMMAND, document_changes(old, new))
    _look_again(runtime, request, [new])
    return {}


def exempt(runtime: Runtime, request: Request) -> dict[str, Any]:
    old = _managed(runtime, request.arguments["resource"])
    until = runtime.clock.now() + parse_duration(request.arguments["for"])
    new = replace(
        old, exemption=Exemption(until, request.arguments["reason"], request.actor.arn, runtime.clock.now())
    )
    _save(
        runtime,
        request,
        new,
        Cause.COMMAND,
        (FieldChange("exempt_until", old.exemption and iso(old.exemption.until), iso(until)),),
    )
    _look_again(runtime, request, [new])
    return {"until": iso(until)}


def _managed(runtime: Runtime, resource: str) -> Config:
    config = runtime.configs.get([resource]).get(resource)
    if config is None or not config.documents:
        raise Refused(f"{resource} has no desired config.", 404)
    return config


def _edited(
    runtime: Runtime, edit: dict[str, Any], stored: Config | None, source: str
) -> tuple[Config, tuple[Document, ...]]:
    resource, kind = edit["resource"], kind_of(edit["resource"])
    added = [
        replace(_document(each["body"], resource), pins=each.get("pins", {}), source=source)
        for each in edit.get("put", ())
    ]
    if not (stored or added):
        raise Refused(f"{resource} has no desired config.", 404)
    if kind and kind.name not in runtime.kinds:
        raise Refused(f"This deployment does not guard {kind.noun}s. See its kinds setting.")
    old = stored or Config(kind.name if kind else added[0].kind, resource)
    if kind is None:
        old = replace(
            old, kind=resource.split("/")[1]
        )  # version 0.1.0 took a policy named sso for a permission set
    if old.revision != edit["revision"]:
        raise Refused(f"{resource} {_CONCURRENT}", 409)
    slots = {each.slot: each for each in old.documents if each.slot not in edit.get("remove", ())}
    documents = tuple((slots | {each.slot: each for each in added}).values())
    if kind and added and (problems := kind.documents.review(documents)):
        raise Refused(f"{resource}: {' '.join(problems)}")
    return old, documents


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


def _save(
    runtime: Runtime, request: Request, config: Config, cause: Cause, changes: tuple[FieldChange, ...]
) -> None:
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
    writes = [*runtime.configs.saving(config, now, record.trigger, request.actor), runtime.audit.adding(record)]
    try:
        if policy:
            change_fleet(runtime.table, lambda old: replace(old, policy_revision=old.policy_revision + 1), *writes)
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
