"""The record step: from what a look found and did to its records, the next state, and the next look. Pure."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any

from idwarden.config.documents import Config
from idwarden.engine.authorship.ledger import heard
from idwarden.engine.decide.brakes import fingerprint, removals_held_at
from idwarden.engine.read.request import first_name, remembering
from idwarden.engine.record.drafting import Drafts, adoption_draft
from idwarden.engine.record.facts import facts_of
from idwarden.engine.record.floods import flood_after
from idwarden.engine.record.kept_values import displaced_values, kept_values
from idwarden.engine.record.main_record import main_draft, status_draft
from idwarden.engine.record.rendering import Renderer
from idwarden.engine.record.schedule import next_schedule, wakes
from idwarden.engine.record.summary import Summary
from idwarden.engine.restore_progress import Phase
from idwarden.model import Actor, Record, Trigger
from idwarden.model.access import AccessEntry
from idwarden.notices.rules import Notices, what_to_tell
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.announced import Gathered
from idwarden.store.state import Block, Flood, LastRead, Restoring, Shown, State, Told
from idwarden.store.table import Write
from idwarden.store.undos import within_limit


@frozen
class LookResult:
    state: State
    config: Config
    records: list[Record]
    wake_at: float | None = None
    author: tuple[Trigger, Actor | None] | None = None  # of a change to the config
    flood: Flood | None = None
    put_off: bool = False  # nothing was read, so the changes stay in the journal
    writes: Sequence[Write] = ()  # for the same transaction
    access: Sequence[AccessEntry] = ()
    related: Sequence[tuple[str, str]] = ()  # other resources that are now worth a look, by kind and ID
    gathered: dict[str, Gathered] = field(default_factory=dict)


def record_look(look: Summary) -> LookResult:
    inputs, renderer = look.inputs, Renderer(look)
    facts = facts_of(look)
    notices = what_to_tell(facts, inputs.policy, inputs.state.told, inputs.settings.timing.digest, look.now)

    main, adoption = main_draft(look, facts, notices.incident), adoption_draft(look)
    # The status is rendered first, because what is told of single calls does not belong in it.
    status = renderer.status(main) if main else _unrecorded_status(look, notices, renderer)
    records = renderer.records(Drafts(look, facts, notices, main).all)
    ignored = not (look.assessment.managed or inputs.watched or notices.incident.incident)
    state = State(
        read=_last_read(look),
        ledger=heard(look.assessment.authorship.ledger, {edit.id for edit, _ in notices.settled_edits}),
        judged=inputs.state.judged,
        restoring=_restoring(look),
        told=_told(look, notices.told, records),
        shown=_shown(look, status, ignored),
        schedule=next_schedule(look, notices),
    )
    flood = flood_after(look, notices)
    author = adoption or main or status_draft(look, notices.incident)
    return LookResult(
        state,
        look.assessment.config,
        [each for each in records if each.alert or not ignored]
        + ([renderer.adoption(adoption)] if adoption else []),
        min(wakes(look, state, flood).values(), default=None),
        (author.trigger, author.actor),
        flood,
        gathered=notices.administrators.open,
    )


def _unrecorded_status(look: Summary, notices: Notices, renderer: Renderer) -> Record:
    """The last one if it says the same, so that a look that finds nothing new stores nothing."""
    last, status = look.inputs.state.shown.status, renderer.status(status_draft(look, notices.incident))
    return last if last and _what_readers_see(last) == _what_readers_see(status) else status


def _what_readers_see(record: Record) -> tuple[Any, ...]:
    about = record.name, record.owner, record.mode, record.affected_accounts
    return record.outcome, record.findings, record.incident_id, record.details, about


def _last_read(look: Summary) -> LastRead:
    live, last = look.assessment.live, look.inputs.state.read
    return LastRead(
        name=first_name(look.inputs, live),
        values=live.values if live.exists else {},
        last_known={} if live.exists else last.latest,
        memory=live.memory,
        originals=within_limit(live.originals),
        all_parts=live.all_parts,
        seen=remembering(look.inputs),
    )


def _restoring(look: Summary) -> Restoring:
    inputs, decision, ended = look.inputs, look.decision, look.ended
    block, overwrite = decision.block, inputs.state.restoring.overwrite
    if ended and ended.failure and ended.phase is Phase.REFUSED:
        block = Block(fingerprint(look.assessment), ended.failure)
    if overwrite and (inputs.history_through or 0) > overwrite.end:
        overwrite = None  # the history has shown every call that could have overlapped it
    return replace(
        inputs.state.restoring,
        intent=look.intent,
        overwrite=overwrite,
        block=block if look.assessment.drift else None,
        removals_held_at=removals_held_at(inputs, look.assessment) or (look.now if decision.holds_removals else 0),
    )


def _told(look: Summary, told: Told, records: list[Record]) -> Told:
    """Whoever has had any of the incident's records must also hear its end."""
    if (incident := told.incident) is None:
        return told
    access, accounts, alerted = look.inputs.kind.access, set(incident.accounts), incident.alerted
    for record in records:
        if record.incident_id:
            alerted |= record.alert
            accounts.update(record.affected_accounts or () if access and access.reach else ())
    return replace(told, incident=replace(incident, alerted=alerted, accounts=tuple(sorted(accounts))))


def _shown(look: Summary, status: Record, ignored: bool) -> Shown:
    assessment, kept = look.assessment, kept_values(look.inputs, look.assessment)
    return replace(
        look.inputs.state.shown,
        status=status,
        listed=(assessment.live.exists and not ignored) or assessment.managed or bool(look.findings),
        kept=kept,
        displaced=displaced_values(assessment, kept),
    )
