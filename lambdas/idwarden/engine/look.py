"""One look at a resource, under its lease: read, compare, decide, act and conclude."""

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import CLOSED, account_name, directory, have_moved
from idwarden.clock import MINUTE
from idwarden.config.documents import Document
from idwarden.config.policy import Policy, needs_ous
from idwarden.engine import orders
from idwarden.engine.act import act
from idwarden.engine.assess import Assessment, assess
from idwarden.engine.case import Case
from idwarden.engine.conclude import Conclusion, conclude
from idwarden.engine.debounce import settles_at
from idwarden.engine.decide import Decision, decide
from idwarden.engine.endings import ending
from idwarden.engine.fleet import tripping
from idwarden.engine.observe import look_for, policy_for, with_standings
from idwarden.engine.unread import account_closed, could_not_look
from idwarden.frozen import replace
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place
from idwarden.runtime import Runtime
from idwarden.store.cells import Cell, Fleet, read_fleet
from idwarden.store.resources import Lease, Partition
from idwarden.store.table import Write
from idwarden.sweeps.progress import Ground, progress_of
from idwarden.values import MAIN_PART


class AccountMoved(Exception):
    """The decision rested on an account's earlier place in the organization."""


class Looker:
    def __init__(self, runtime: Runtime, cloud: Cloud, kind: Kind, lease: Lease) -> None:
        self._runtime = runtime
        self._cloud = cloud
        self._kind = kind
        self._lease = lease
        self._now = runtime.clock.now

    def look(
        self, stored: Partition, changes: tuple[Change, ...], hints: list[Change]
    ) -> tuple[Conclusion, list[Write], tuple[Change, ...]]:
        """Also gives any further writes, and the journal's changes that it has dealt with."""
        runtime, account = self._runtime, Place.of(self._lease.resource).account
        fleet = read_fleet(runtime.table)
        policies = runtime.configs.policies(fleet.value.policy_revision)
        case = Case(
            self._kind, runtime.settings, stored.config, stored.state, Policy(account), changes, more=stored.more
        )
        case = replace(case, account_name=account_name(self._cloud, account), flood=stored.flood)
        try:
            case = replace(case, policy=policy_for(self._cloud, policies, case, None))
            if self._is_closed(case):
                return account_closed(case, self._now()), [], stored.journal
        except AwsError as error:
            return could_not_look(case, error, look_for(case).parts, self._now()), [], stored.journal
        if settled_at := settles_at(case, self._now()):
            runtime.resources.journal([hint for hint in hints if hint.trigger.type is not Cause.FOLLOW_UP])
            return Conclusion(case.state, case.config, [], settled_at), [], ()
        return *self._read_decide_act(case, policies, fleet), stored.journal

    def _is_closed(self, case: Case) -> bool:
        if not (case.state.closed or any(each.trigger.type is Cause.ACCOUNT_CLOSED for each in case.changes)):
            return False
        # A call shows that it is open again. Otherwise this worker's copy of the directory may be the stale one.
        return not (case.state.closed and case.calls) and (
            directory(self._cloud, MINUTE).account(case.place.account).state == CLOSED
        )

    def _read_decide_act(
        self, case: Case, policies: tuple[Document, ...], fleet: Cell[Fleet]
    ) -> tuple[Conclusion, list[Write]]:
        runtime, cloud, kind = self._runtime, self._cloud, self._kind
        try:
            read_at = self._now()
            live = kind.read(cloud, look_for(with_standings(case)))
            case = replace(case, policy=policy_for(cloud, policies, case, live))
        except AwsError as error:
            return could_not_look(with_standings(case), error, look_for(case).parts, self._now()), []
        case = with_standings(case)
        if case.watched and live.exists and MAIN_PART not in case.state.ledger.parts:
            progress = progress_of(runtime, Ground(case.place.account, case.place.region, kind.name)).value
            case = replace(case, covered_since=progress.covered_since or read_at)

        assessment = assess(case, live, self._now())
        order = case.order if case.order and orders.still_holds(case, assessment, case.order) else None
        judged = case
        if order and order.trigger.type is Cause.ACCEPT:
            judged = replace(case, config=orders.accepted(case, assessment, order))
            assessment = assess(judged, live, self._now())
        ordered_at = order.time if order and order.trigger.type is Cause.RESTORE else None
        decision = decide(judged, assessment, fleet.value, self._now(), ordered_at)
        ended = ending(judged, assessment, decision, None, just_sent=False)
        try:
            if (accounts := _placed_accounts(case, policies, assessment, decision)) and have_moved(cloud, accounts):
                raise AccountMoved
        except AwsError as error:
            return could_not_look(case, error, live.parts, self._now()), []

        if decision.steps and not ended:
            acted = act(runtime, cloud, self._lease, case, assessment, decision, fleet, read_at, order)
            judged = replace(judged, state=acted.state)
            look = look_for(judged)
            try:
                live = kind.read(cloud, replace(look, parts=look.parts | live.parts))
            except AwsError as error:
                return could_not_look(judged, error, live.parts, self._now()), []
            assessment, decision = assess(judged, live, self._now()), replace(decision, steps=[], restoring=[])
            ended = ending(judged, assessment, decision, acted.error, just_sent=True)
        if ended:
            decision = replace(decision, parts=())
        conclusion = conclude(judged, assessment, decision, ended, self._now(), obeyed=order)
        return conclusion, tripping(runtime, fleet) if decision.trips_fleet else []


def _placed_accounts(
    case: Case, policies: tuple[Document, ...], assessment: Assessment, decision: Decision
) -> set[str]:
    """The accounts on whose OUs this look's writes depend.

    Adopting a value is a write too, and so is calling one an outsider's, on which a later restore will rest.
    """
    blaming = case.calls and (assessment.drift or assessment.outside)
    writing = decision.steps or assessment.attribution.final or blaming
    accounts = {case.place.account} if writing and needs_ous(policies) else set()
    if case.kind.ous_of(case.config.documents):
        accounts |= {case.kind.part_of(atom) for step in decision.steps for atom in step.atoms} - {MAIN_PART}
    return accounts
