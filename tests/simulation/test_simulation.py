from dataclasses import replace

import pytest

from idwarden.engine import lease, loop
from idwarden.engine.authorship import origins, verdicts
from idwarden.engine.compare import orders, suspect_periods
from idwarden.engine.decide import brakes
from idwarden.engine.record.without_read import account_closed, could_not_look
from idwarden.handlers import reconcile, sweep_queue
from idwarden.kinds import KINDS, kind_of
from idwarden.kinds.cognito_client import reading
from idwarden.kinds.exchange import Page
from idwarden.model import Outcome, Standing
from idwarden.notices import rules
from idwarden.policy.resolution import Policy
from idwarden.store.resources import Resources
from idwarden.store.state import KeptValue
from tests.simulation.run import FAMILIES, play


@pytest.mark.parametrize("seed", range(150))
def test_every_guarantee_holds(seed):
    assert play(seed)[1] == [], f"Replay it: python -m tests.simulation.run --seed {seed}"


@pytest.mark.parametrize("seed", [6, 7, 8])
def test_a_seed_replays_exactly(seed):
    assert play(seed) == play(seed)


def change_kind(patch, name, **changes):
    patch.setitem(KINDS, name, replace(KINDS[name], **changes))


def write_a_stale_name(patch):
    writes = KINDS["CognitoAppClient"].writes

    def stale(found):
        return [replace(step, params=step.params | {"ClientName": "web"}) for step in writes.plan(found)]

    change_kind(patch, "CognitoAppClient", writes=replace(writes, plan=stale))


def never_sweep(patch):
    patch.setattr(sweep_queue, "continue_sweep", lambda *arguments: None)
    for name in KINDS:
        change_kind(patch, name, list_page=lambda *arguments: Page(()))


def store_no_intent(patch):
    saving = Resources.saving
    patch.setattr(
        Resources,
        "saving",
        lambda self, resource, state: saving(
            self, resource, replace(state, restoring=replace(state.restoring, intent=None))
        ),
    )


def alert_at_every_look(patch):
    patch.setattr(rules, "_why_incident", lambda *arguments, **more: rules.Why.NEW_FINDING)


def trust_nobody(patch):
    patch.setattr(Policy, "standing", lambda self, actor: Standing.OUTSIDER)


def let_a_resend_count(patch):
    set_value = origins.OriginTracker.set

    def forgetful(self, atom, value, entry, standing):
        if standing is Standing.DEPLOYER and atom in self.result.origins:
            self.result.atoms[atom] = None
        set_value(self, atom, value, entry, standing)

    patch.setattr(origins.OriginTracker, "set", forgetful)


def never_give_up(patch):
    patch.setattr(brakes, "MOST_ATTEMPTS", 1000)


def call_an_error_in_sync(patch):
    def optimistic(*arguments):
        result = could_not_look(*arguments)
        return replace(result, records=[replace(record, outcome=Outcome.IN_SYNC) for record in result.records])

    patch.setattr(loop, "could_not_look", optimistic)


def copy_the_whole_reply(patch):
    from_api = reading.from_api
    patch.setattr(reading, "from_api", lambda client: from_api(client) | {"secret": client["ClientSecret"]})


def believe_the_body(patch):
    read_event = reconcile.read_event
    patch.setattr(reconcile, "read_event", lambda message: read_event(message["detail"]))


def count_nothing(patch):
    patch.setattr("idwarden.engine.act._counting", lambda fleet, resource, now: fleet)


def alert_only_from_reads(patch):
    patch.setattr("idwarden.engine.record.edits.Edits.untold", lambda self: ())


def debounce_every_call(patch):
    patch.setattr("idwarden.engine.read.debounce.is_urgent", lambda inputs: False)


def let_a_call_restart_the_clock(patch):
    patch.setattr(origins.OriginTracker, "_clock_start", lambda *arguments: 0)
    patch.setattr(origins, "_after_resend", lambda origin, entry, *rest, **more: replace(origin, time=entry.time))


def make_grants_wait(patch):
    patch.setattr("idwarden.engine.compare.deadlines.Deadlines._shortened", lambda *arguments: None)


def never_check_an_early_restore(patch):
    patch.setattr(origins.OriginTracker, "_after_restore", lambda *arguments: None)


def baseline_whatever_is_live(patch):
    patch.setattr(origins.OriginTracker, "_needs_an_author", lambda *arguments: False)


def let_deployers_undo_fixes_quietly(patch):
    patch.setattr(origins.OriginTracker, "_is_fix", lambda *arguments: False)


@pytest.mark.parametrize(
    ("guarantee", "sabotage", "seed"),
    [
        ("G1", write_a_stale_name, 102),
        ("G2", never_sweep, 183),
        ("G3", store_no_intent, 0),
        ("G4", alert_at_every_look, 12),
        ("G5", trust_nobody, 18),
        ("G6", let_a_resend_count, 12),
        ("G7", never_give_up, 9),
        ("G8", call_an_error_in_sync, 81),
        ("G9", copy_the_whole_reply, 0),
        ("G10", believe_the_body, 0),
        ("G11", count_nothing, 39),
        ("G12", alert_only_from_reads, 30),
        ("G12", debounce_every_call, 15),
        ("G13", let_a_call_restart_the_clock, 72),
        ("G13", make_grants_wait, 51),
        ("G13", never_check_an_early_restore, 57),
        ("G14", baseline_whatever_is_live, 12),
        ("G14", let_deployers_undo_fixes_quietly, 243),
    ],
)
def test_the_simulation_catches_a_guarantee_that_is_broken_on_purpose(monkeypatch, guarantee, sabotage, seed):
    sabotage(monkeypatch)
    assert finds(guarantee, seed)


def finds(check, first):
    """The first seed is known to show it. If a change shifts the draws, later ones of its family are tried."""
    return any(name == check for seed in range(first, 900, len(FAMILIES)) for name, _ in play(seed)[1])


def remove_without_limit(patch):
    patch.setattr(brakes, "removal_limit", lambda *arguments: None)


def let_an_order_ignore_later_brakes(patch):
    patch.setattr(brakes, "later_brake", lambda *arguments: None)


def never_look_between_two_writes(patch):
    patch.setattr("idwarden.engine.act._is_outdated", lambda *arguments: False)


def believe_the_stored_directory(patch):
    patch.setattr(loop, "have_moved", lambda *arguments: False)


def ignore_moves(patch):
    patch.setattr(sweep_queue, "look_after_moves", lambda *arguments: None)


def erase_a_closed_accounts_config(patch):
    def erasing(inputs, now):
        return replace(
            account_closed(inputs, now), config=replace(inputs.config, documents=()), author=inputs.cause
        )

    patch.setattr(loop, "account_closed", erasing)


def hide_a_failed_look(patch):
    patch.setattr(lease.LeaseHolder, "record_failure", lambda *arguments: None)


def let_a_rule_end_the_look(patch):
    def failing(rule, error):
        raise error

    patch.setattr("idwarden.policy.resolution._failed", failing)
    # The operator's own preview would crash too, and end the schedule before it is checked.
    patch.setattr("tests.simulation.operations.Operations._order", lambda *arguments: None)


def take_a_policy_for_a_kind(patch):
    patch.setattr(
        "idwarden.control.configuring.kind_of", lambda resource: kind_of(resource.replace("policy/", "p/"))
    )
    patch.setattr("idwarden.engine.messages.intake.is_for_kind", lambda *arguments: True)


def send_before_the_commit(patch):
    commit = lease.LeaseHolder._commit

    def hasty(self, writes, rest, messages, *, release):
        for message in messages:
            message.send(self._cloud)
        return commit(self, [each for each in writes if "unsent" not in str(each)], rest, [], release=release)

    patch.setattr(lease.LeaseHolder, "_commit", hasty)


def take_messages_on_trust(patch):
    patch.setattr("idwarden.engine.messages.intake.conforms", lambda *arguments: True)


@pytest.mark.parametrize(
    ("check", "sabotage", "seed"),
    [
        ("G11", remove_without_limit, 13),
        ("G11", let_an_order_ignore_later_brakes, 64),
        ("G11", never_look_between_two_writes, 10),
        ("G5", believe_the_stored_directory, 49),
        ("G2", ignore_moves, 28),
        ("G2", erase_a_closed_accounts_config, 64),
        ("G8", hide_a_failed_look, 58),
        ("NO_BUG", let_a_rule_end_the_look, 7),
        ("NO_BUG", take_a_policy_for_a_kind, 109),
        ("BOUNDED", send_before_the_commit, 79),
        ("NO_BUG", take_messages_on_trust, 7),
    ],
)
def test_the_simulation_finds_a_fault_whose_fix_is_taken_out(monkeypatch, check, sabotage, seed):
    sabotage(monkeypatch)
    assert finds(check, seed)


def let_accept_cover_unseen_calls(patch):
    patch.setattr(suspect_periods, "_has_opening", lambda period, origin, through: period.includes(origin.time))


def accept_a_role_with_its_changes(patch):
    ending = orders._with_periods_ended
    patch.setattr(
        orders,
        "_with_periods_ended",
        lambda seen, order: ending(seen, replace(order, details={"with_changes": True})),
    )


def accept_every_actor(patch):
    patch.setattr(orders, "_is_meant", lambda *arguments: True)


def give_administrator_back(patch):
    patch.setattr(verdicts, "_unless_administrator", lambda verdict, *arguments: verdict)


def let_any_deployer_make_roles(patch):
    patch.setattr(Policy, "_would_mint_trust", lambda *arguments: False)


def defend_whatever_is_held(patch):
    def held(assessment):
        return [KeptValue(each.atom, each.live, "break_glass", 0) for each in assessment.open]

    patch.setattr("idwarden.engine.record.kept_values._protected", held)


def forget_memberships_in_the_history(patch):
    patch.setattr("idwarden.kinds.directory_group.events._from_history", lambda *arguments: {})


def own_a_way_in_by_its_spelling(patch):
    change_kind(patch, "RoleTrust", ownership=None)


def never_judge_again(patch):
    patch.setattr("idwarden.engine.messages.rejudging.judged_again", lambda runtime, inputs: inputs)


@pytest.mark.parametrize(
    ("check", "sabotage", "seed"),
    [
        ("G15", let_accept_cover_unseen_calls, 89),
        ("G15", let_any_deployer_make_roles, 59),
        ("G15", forget_memberships_in_the_history, 83),
        ("G19", accept_a_role_with_its_changes, 32),
        ("G19", accept_every_actor, 23),
        ("G19", own_a_way_in_by_its_spelling, 71),
        ("G19", never_judge_again, 50),
        ("G20", defend_whatever_is_held, 5),
        ("G21", give_administrator_back, 125),
    ],
)
def test_the_simulation_finds_a_fault_of_trust_whose_fix_is_taken_out(monkeypatch, check, sabotage, seed):
    sabotage(monkeypatch)
    assert finds(check, seed)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(1826, id="a password policy that a deployer left out is not its doing"),
        pytest.param(3500, id="a suspect call brings back what idwarden had removed"),
        pytest.param(6128, id="an outsider's late call turned MFA off, and no deployer's update"),
        pytest.param(12914, id="a suspect call is recorded before the one that it follows"),
    ],
)
def test_a_rare_order_of_events_breaks_no_guarantee(seed):
    assert play(seed)[1] == []
