"""The loop's read, compare and decide, with no lease and no write. `check`, `plan` and `show` use it."""

from dataclasses import field

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Config, Document
from idwarden.engine.compare.assessment import Assessment, compare
from idwarden.engine.decide.decision import Decision
from idwarden.engine.decide.rules import decide
from idwarden.engine.inputs import CALLS, Inputs
from idwarden.engine.read.request import policy_for, read_request, unseen
from idwarden.engine.read.roles import suspicion, with_periods
from idwarden.engine.record.next_state import record_look
from idwarden.engine.record.summary import summarize
from idwarden.engine.record.without_read import could_not_look
from idwarden.kinds import whole_read_rates
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place, Record, Trigger
from idwarden.policy.resolution import Policy
from idwarden.primitives.frozen import frozen, replace
from idwarden.runtime import Runtime
from idwarden.store.fleet import Fleet
from idwarden.store.state import State
from idwarden.store.undos import Undo


@frozen
class Preview:
    record: Record
    inputs: Inputs
    assessment: Assessment | None = None  # absent if the resource could not be read
    decision: Decision = field(default_factory=Decision)


def preview(
    cloud: Cloud,
    kind: Kind,
    config: Config,
    policies: tuple[Document, ...],
    state: State,
    journal: tuple[Change, ...] = (),
    runtime: Runtime | None = None,
    undos: tuple[Undo, ...] = (),
) -> Preview:
    hint = Change(kind.name, config.resource, cloud.clock.now(), Trigger(Cause.CHECK))
    state = replace(
        state,
        read=replace(state.read, unread=()),
        restoring=replace(state.restoring, intent=None),
        told=replace(state.told, incident=None),
        schedule=replace(state.schedule, search_failure=None),
    )
    calls = unseen(state, (change for change in journal if change.trigger.type in CALLS and not change.made_in))
    inputs = Inputs(kind, cloud.settings, config, state, Policy(Place.of(config.resource).account), (*calls, hint))
    look = replace(read_request(inputs), whole=True, thorough=True)
    look = replace(look, is_suspect=suspicion(runtime)) if runtime else look
    try:
        live = kind.read(cloud.paced(whole_read_rates(kind, cloud.settings)), look)
        policy = policy_for(cloud, policies, inputs, live)
        inputs = replace(inputs, policy=policy, previewing=True, undos=undos)
        inputs = with_periods(runtime, inputs) if runtime else inputs
    except AwsError as error:
        return Preview(_status(could_not_look(inputs, error, look.parts, cloud.clock.now()).state), inputs)
    now = cloud.clock.now()
    assessment = compare(inputs, live, now)
    decision = decide(inputs, assessment, Fleet(), now)
    record = _status(record_look(summarize(inputs, assessment, decision, None, None, now)).state)
    return Preview(replace(record, trigger=hint.trigger), inputs, assessment, decision)


def preview_stored(runtime: Runtime, cloud: Cloud, kind: Kind, resource: str) -> Preview:
    """As the deployment itself would see the resource."""
    stored = runtime.resources.load(kind.name, resource)
    return preview(
        cloud, kind, stored.config, runtime.policies(), stored.state, stored.journal, runtime, stored.undos
    )


def _status(state: State) -> Record:
    assert state.shown.status
    return replace(state.shown.status, incident_id=None, incident_state=None, incident_opened=None)
