"""The loop's read, compare and decide, with no lease and no write. `check`, `plan` and `show` use it."""

from dataclasses import field

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Config, Document
from idwarden.config.policy import Policy
from idwarden.engine.assess import Assessment, assess
from idwarden.engine.case import CALLS, Case
from idwarden.engine.conclude import conclude
from idwarden.engine.decide import Decision, decide
from idwarden.engine.observe import look_for, policy_for, unseen
from idwarden.engine.state import State
from idwarden.engine.unread import could_not_look
from idwarden.frozen import frozen, replace
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place, Record, Trigger
from idwarden.runtime import Runtime
from idwarden.store.cells import Fleet


@frozen
class Preview:
    record: Record
    case: Case
    assessment: Assessment | None = None  # absent if the resource could not be read
    decision: Decision = field(default_factory=Decision)


def preview(
    cloud: Cloud,
    kind: Kind,
    config: Config,
    policies: tuple[Document, ...],
    state: State,
    journal: tuple[Change, ...] = (),
) -> Preview:
    hint = Change(kind.name, config.resource, cloud.clock.now(), Trigger(Cause.CHECK))
    state = replace(state, incident=None, intent=None, unread=(), search_failure=None)
    calls = unseen(state, (change for change in journal if change.trigger.type in CALLS))
    case = Case(kind, cloud.settings, config, state, Policy(Place.of(config.resource).account), (*calls, hint))
    look = replace(look_for(case), whole=True, thorough=True)
    try:
        live = kind.read(cloud.paced(kind.shared_rates), look)
        policy = policy_for(cloud, policies, case, live)
        case = replace(case, policy=policy, previewing=True)
    except AwsError as error:
        return Preview(_status(could_not_look(case, error, look.parts, cloud.clock.now()).state), case)
    now = cloud.clock.now()
    assessment = assess(case, live, now)
    decision = decide(case, assessment, Fleet(), now)
    record = _status(conclude(case, assessment, decision, None, now).state)
    return Preview(replace(record, trigger=hint.trigger), case, assessment, decision)


def preview_stored(runtime: Runtime, cloud: Cloud, kind: Kind, resource: str) -> Preview:
    """As the deployment itself would see the resource."""
    stored = runtime.resources.load(kind.name, resource)
    return preview(cloud, kind, stored.config, runtime.policies(), stored.state, stored.journal)


def _status(state: State) -> Record:
    assert state.status
    return replace(state.status, incident_id=None, incident_state=None, incident_opened=None)
