"""One look at a resource, under its lease: read, compare, decide, act, record."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import CLOSED, account_name, directory, have_moved
from idwarden.engine.act import Plan, act
from idwarden.engine.compare import orders
from idwarden.engine.compare.assessment import Assessment, compare
from idwarden.engine.decide.decision import Decision
from idwarden.engine.decide.rules import decide
from idwarden.engine.inputs import Inputs
from idwarden.engine.messages import rejudging
from idwarden.engine.read.debounce import settles_at
from idwarden.engine.read.request import policy_for, read_request, remembering, with_standings
from idwarden.engine.read.rest import is_at_rest, rests_on
from idwarden.engine.read.roles import note_trusted_roles, suspicion, with_periods
from idwarden.engine.record import links
from idwarden.engine.record.next_state import LookResult, record_look
from idwarden.engine.record.summary import Summary, summarize
from idwarden.engine.record.without_read import account_closed, calls_elsewhere, could_not_look
from idwarden.engine.restore_progress import Outlook, RestoreEnd, end_of
from idwarden.kinds.exchange import Live, Memory, ReadRequest, Watch
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place, Record
from idwarden.model.access import EVERY_ACCOUNT, AccessEntry, LinkType
from idwarden.model.values import MAIN_PART
from idwarden.notices.facts import Reviewed
from idwarden.policy.resolution import Policy, needs_ous
from idwarden.primitives.clock import MINUTE
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import guard_weakened, tripping
from idwarden.store.fleet import read_fleet
from idwarden.store.resources import Lease, StoredResource
from idwarden.store.state import Ledger, Review, State
from idwarden.store.sweeps import SweepScope, progress_of

if TYPE_CHECKING:
    from idwarden.engine.review import Reviewer

_NAMED_ACCOUNTS = 3


class AccountMoved(Exception):
    """The decision rested on an account's earlier place in the organization."""


class _ReadFailed(Exception):
    def __init__(self, inputs: Inputs, error: AwsError, parts: frozenset[str]) -> None:
        self.inputs, self.error, self.parts = inputs, error, parts


class Look:
    def __init__(self, runtime: Runtime, cloud: Cloud, kind: Kind, lease: Lease) -> None:
        self._runtime = runtime
        self._cloud = cloud
        self._kind = kind
        self._lease = lease
        self._now = runtime.clock.now
        self._fleet = read_fleet(runtime.table)
        self._policies = runtime.configs.policies(self._fleet.value.policy_revision)

    def take(self, stored: StoredResource, changes: tuple[Change, ...]) -> LookResult:
        elsewhere = None
        try:
            inputs, closed = self._inputs(stored, changes)
            inputs = self._with_hindsight(inputs)
            if any(change.made_in for change in changes):
                inputs, elsewhere = self._calls_elsewhere(inputs)
            if closed:
                result = account_closed(inputs, self._now())
            elif elsewhere and not inputs.changes:
                result, elsewhere = elsewhere, None
            elif settled_at := settles_at(inputs, self._now()):
                result = LookResult(inputs.state, inputs.config, [], settled_at, put_off=True)
            else:
                result = self._steps(inputs, elsewhere.access if elsewhere else ())
        except _ReadFailed as failed:
            result = could_not_look(failed.inputs, failed.error, failed.parts, self._now())
        if elsewhere:
            records, access = [*elsewhere.records, *result.records], [*elsewhere.access, *result.access]
            result = replace(result, records=records, access=access)
        if status := result.state.shown.status:
            result = _showing(result, status=self._with_account_names(status))
        return replace(result, records=[*map(self._with_account_names, result.records)])

    def _with_hindsight(self, inputs: Inputs) -> Inputs:
        """It needs no read, so a suspect value leaves the desired config even if the resource cannot be read."""
        if self._kind.is_role:
            inputs = rejudging.with_looks_queued(self._runtime, inputs)
        if any(change.trigger.type is Cause.REJUDGE for change in inputs.changes):
            inputs = rejudging.judged_again(self._runtime, with_periods(self._runtime, inputs))
        return inputs

    def _steps(self, inputs: Inputs, unstored: Sequence[AccessEntry]) -> LookResult:
        read_at = self._now()
        inputs, live = self._read(inputs, read_at)
        if _is_unwatched(inputs, live):
            return LookResult(State(), inputs.config, [])
        before_order = inputs  # a look that fails stores no acceptance, because it records none
        inputs, assessment, order, weakened = self._compare(inputs, live)
        restore_order = order if order and order.trigger.type is Cause.RESTORE else None
        decision = decide(inputs, assessment, self._fleet.value, self._now(), restore_order)
        ended = _restore_end(inputs, assessment, decision)
        self._confirm_ous(before_order, assessment, decision)
        reads = [live]
        if decision.steps and not ended:
            plan = Plan(inputs, assessment, decision, read_at, restore_order)
            state, error = act(self._runtime, self._cloud, self._lease, self._fleet, plan)
            inputs = replace(inputs, state=state)
            reads.append(self._read_again(inputs, live))
            assessment = compare(inputs, reads[-1], self._now())
            ended = _restore_end(inputs, assessment, decision, error)
        summary = summarize(inputs, assessment, decision, ended, order, self._now())
        result = self._record_with_access(summary, reads, unstored) if self._kind.access else record_look(summary)
        writes = tripping(self._runtime, self._fleet) if decision.trips_fleet else []
        return replace(result, records=[*result.records, *weakened], writes=[*result.writes, *writes])

    def _record_with_access(
        self, summary: Summary, reads: list[Live], unstored: Sequence[AccessEntry]
    ) -> LookResult:
        inputs, assessment, live = summary.inputs, summary.assessment, reads[-1]
        entries = links.entries_of_look(inputs, assessment, reads, summary.obeyed, summary.now)
        reviewer = self._reviewer(inputs, live.memory, assessment.authorship.ledger)
        reviewed = reviewer.review([*unstored, *entries, *links.entries_under_way(inputs, reads[0])])
        result = reviewer.finish(
            self._with_access(inputs, record_look(replace(summary, reviewed=reviewed)), entries)
        )
        if status := result.state.shown.status:
            at_rest = live.digest and is_at_rest(result.state, result.wake_at)
            digest = (
                rests_on(self._runtime, self._fleet.value, inputs.place.account)(live.digest) if at_rest else None
            )
            result = _showing(result, status=replace(status, rests_on=digest))
        return result

    def _reviewer(self, inputs: Inputs, memory: Memory, ledger: Ledger) -> "Reviewer":
        from idwarden.engine.review import Reviewer  # a cold start for a kind that gives no access need not load it

        return Reviewer(self._runtime, inputs, self._policies, memory, ledger)

    def _with_access(self, inputs: Inputs, result: LookResult, entries: list[AccessEntry]) -> LookResult:
        related = [
            (kind.name, replace(inputs.place, segment=kind.segment).resource(group))
            for group in links.newly_assigned_groups(inputs, entries)
            for kind in self._runtime.kinds.values()
            if kind.access and kind.access.gives is LinkType.MEMBERSHIP
        ]
        if links.is_relisting_due(inputs, self._now()):
            result = _showing(result, links_listed_at=self._now(), links_version=links.VERSION)
        return replace(result, access=entries, related=related)

    def _with_account_names(self, record: Record) -> Record:
        others = [each for each in (record.affected_accounts or ())[:_NAMED_ACCOUNTS] if each != record.account]
        names = {id: name for id in others if (name := account_name(self._cloud, id))}
        return replace(record, names=names | record.names) if names else record

    def _inputs(self, stored: StoredResource, changes: tuple[Change, ...]) -> tuple[Inputs, bool]:
        """Also says whether the account is closed."""
        account = Place.of(self._lease.resource).account
        inputs = Inputs(self._kind, self._runtime.settings, stored.config, stored.state, Policy(account), changes)
        inputs = replace(inputs, more=stored.more, flood=stored.flood, undos=stored.undos)
        inputs = replace(inputs, account_name=account_name(self._cloud, account))
        try:
            inputs = replace(inputs, policy=policy_for(self._cloud, self._policies, inputs, None))
            return inputs, _is_closed(self._cloud, inputs)
        except AwsError as error:
            raise _ReadFailed(inputs, error, read_request(inputs).parts) from None

    def _calls_elsewhere(self, inputs: Inputs) -> tuple[Inputs, LookResult]:
        """Records the calls that were made in other accounts, and gives the inputs without them."""
        calls = tuple(change for change in inputs.changes if change.made_in)
        rest = tuple(change for change in inputs.changes if not change.made_in)
        only = with_standings(with_periods(self._runtime, replace(inputs, changes=calls)))
        only, entries = _after_calls_elsewhere(only)
        unread = tuple(each for each in inputs.state.read.unread if not each.made_in)
        state = replace(only.state, read=replace(only.state.read, seen=remembering(only), unread=unread))
        only = replace(only, state=state)
        if rest:  # the look that follows reviews these links with its own
            earlier = state.review or Review(calls[0].time, 0)
            accounts = tuple({*earlier.accounts, EVERY_ACCOUNT})
            review = replace(
                earlier, since=min(earlier.since, calls[0].time), latest=self._now(), accounts=accounts
            )
            state = replace(state, review=review)
            result = calls_elsewhere(only, only.changes, Reviewed(), self._now())
        else:
            reviewer = self._reviewer(only, state.read.memory, state.ledger)
            result = reviewer.finish(calls_elsewhere(only, only.changes, reviewer.review(entries), self._now()))
        return replace(inputs, state=state, changes=rest), replace(result, access=entries)

    def _request(self, inputs: Inputs) -> ReadRequest:
        return replace(read_request(inputs), is_suspect=suspicion(self._runtime))

    def _read(self, inputs: Inputs, read_at: float) -> tuple[Inputs, Live]:
        try:
            live = self._kind.read(self._cloud, self._request(with_standings(inputs)))
            # Policies match by name, which only a read may tell.
            inputs = replace(inputs, policy=policy_for(self._cloud, self._policies, inputs, live))
            inputs = with_standings(with_periods(self._runtime, inputs))
            note_trusted_roles(self._runtime, inputs)
        except AwsError as error:
            raise _ReadFailed(with_standings(inputs), error, read_request(inputs).parts) from None
        if inputs.watched and live.exists and MAIN_PART not in inputs.state.ledger.parts:
            scope = SweepScope(inputs.place.account, inputs.place.region, self._kind.name)
            inputs = replace(
                inputs, covered_since=progress_of(self._runtime.table, scope).value.covered_since or read_at
            )
        return inputs, live

    def _read_again(self, inputs: Inputs, before: Live) -> Live:
        request = self._request(inputs)
        try:
            return self._kind.read(self._cloud, replace(request, parts=request.parts | before.parts))
        except AwsError as error:
            raise _ReadFailed(inputs, error, before.parts) from None

    def _compare(self, inputs: Inputs, live: Live) -> tuple[Inputs, Assessment, Change | None, list[Record]]:
        """Also gives an operator's order, if it still holds. An `accept` takes effect here, and may weaken."""
        assessment = compare(inputs, live, self._now())
        order = inputs.order if inputs.order and orders.still_holds(inputs, assessment, inputs.order) else None
        weakened = []
        if order and order.trigger.type is Cause.ACCEPT:
            if sentences := orders.trust_given(assessment, order):
                weakened.append(guard_weakened(self._runtime, order.trigger, order.actor, sentences))
            config = orders.accepted(inputs, assessment, order)
            inputs = replace(inputs, config=config, state=replace(inputs.state, taken=None))
            # The next look restores the rest, so that no write rests on an acceptance that is not stored yet.
            assessment = replace(compare(inputs, live, self._now()), ready=[])
        return inputs, assessment, order, weakened

    def _confirm_ous(self, inputs: Inputs, assessment: Assessment, decision: Decision) -> None:
        """Checks that no account has moved on whose OUs a write, an adoption or an accusation would rest."""
        blaming = inputs.calls and (assessment.drift or assessment.outside)
        writing = decision.steps or assessment.authorship.final or blaming
        accounts = {inputs.place.account} if writing and needs_ous(self._policies) else set()
        if self._kind.parts and self._kind.parts.ous_of(inputs.config.documents):
            accounts |= {self._kind.part_of(atom) for step in decision.steps for atom in step.atoms} - {MAIN_PART}
        try:
            if accounts and have_moved(self._cloud, accounts):
                raise AccountMoved
        except AwsError as error:
            raise _ReadFailed(inputs, error, assessment.live.parts) from None


def _showing(result: LookResult, **changes: Any) -> LookResult:
    return replace(result, state=replace(result.state, shown=replace(result.state.shown, **changes)))


def _after_calls_elsewhere(inputs: Inputs) -> tuple[Inputs, list[AccessEntry]]:
    access, entries = inputs.kind.access, list[AccessEntry]()
    if access is None:
        return inputs, entries
    for call in inputs.changes:
        read = replace(inputs.state.read, memory=access.after_call_elsewhere(inputs.state.read.memory, call))
        entries += links.entries_of_call_elsewhere(inputs, call, read.memory)
        inputs = replace(inputs, state=replace(inputs.state, read=read))
    return inputs, entries


def _is_closed(cloud: Cloud, inputs: Inputs) -> bool:
    if inputs.state.read.closed and inputs.calls:
        return False  # a call shows that it is open again
    reported = inputs.state.read.closed or any(each.trigger.type is Cause.ACCOUNT_CLOSED for each in inputs.changes)
    return reported and directory(cloud, MINUTE).account(inputs.place.account).state == CLOSED


def _is_unwatched(inputs: Inputs, live: Live) -> bool:
    known = (
        inputs.config.documents
        or inputs.config.suspect
        or inputs.state.ledger.through
        or inputs.state.told.incident
    )
    return live.watch is Watch.NOT_AT_ALL and not (known or inputs.policy.is_trusted_role)


def _restore_end(
    inputs: Inputs, assessment: Assessment, decision: Decision, error: AwsError | None = None
) -> RestoreEnd | None:
    if assessment.restore is None:
        return None
    outlook = Outlook(
        writing=bool(decision.steps),
        reading=bool(decision.parts),
        differs=bool(assessment.drift or assessment.waiting),
        unpublished=any(each.field in inputs.kind.derived for each, _ in assessment.authorship.verdicts),
        can_publish=any(each.field in inputs.kind.derived for each in assessment.ready),
        obstacle=decision.reason,
        error=error,
        advice=inputs.kind.restores.if_denied(assessment.live.values)
        if inputs.kind.restores and error and error.denied
        else "",
    )
    return end_of(assessment.restore, inputs.resource, assessment.live, outlook)
