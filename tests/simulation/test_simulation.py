from dataclasses import replace

import pytest

from idwarden.config.policy import Policy, Standing
from idwarden.engine import brakes, incidents, loop, origins
from idwarden.engine.unread import could_not_look
from idwarden.handlers import reconcile
from idwarden.kinds import KINDS
from idwarden.kinds.cognito_client import reading
from idwarden.kinds.protocol import Page
from idwarden.model import Outcome
from idwarden.store.resources import Resources
from tests.simulation.run import play


@pytest.mark.parametrize("seed", range(60))
def test_every_guarantee_holds(seed):
    assert play(seed)[1] == [], f"Replay it: python -m tests.simulation.run --seed {seed}"


def test_a_seed_replays_exactly():
    assert play(7) == play(7)


def change_kind(patch, name, **changes):
    patch.setitem(KINDS, name, replace(KINDS[name], **changes))


def write_a_stale_name(patch):
    plan = KINDS["CognitoAppClient"].plan
    change_kind(
        patch,
        "CognitoAppClient",
        plan=lambda found: [replace(step, params=step.params | {"ClientName": "web"}) for step in plan(found)],
    )


def never_sweep(patch):
    patch.setattr(reconcile, "continue_sweep", lambda *arguments: None)
    for name in KINDS:
        change_kind(patch, name, list_page=lambda *arguments: Page(()))


def store_no_intent(patch):
    saving = Resources.saving
    patch.setattr(
        Resources, "saving", lambda self, resource, state: saving(self, resource, replace(state, intent=None))
    )


def alert_at_every_look(patch):
    stamp = incidents.Transition.stamp
    patch.setattr("idwarden.engine.conclude.worth_recording", lambda *arguments: True)
    patch.setattr(
        incidents.Transition,
        "stamp",
        lambda self, record, main=True: stamp(replace(self, news=True, loud=True), record, main=main),
    )


def trust_nobody(patch):
    patch.setattr(Policy, "standing", lambda self, actor: Standing.OUTSIDER)


def let_a_resend_count(patch):
    set_value = origins.Tracker.set

    def forgetful(self, atom, value, entry, standing):
        if standing is Standing.DEPLOYER and atom in self.result.origins:
            self.result.atoms[atom] = None
        set_value(self, atom, value, entry, standing)

    patch.setattr(origins.Tracker, "set", forgetful)


def never_give_up(patch):
    patch.setattr(brakes, "MOST_ATTEMPTS", 1000)


def call_an_error_in_sync(patch):
    def optimistic(*arguments):
        conclusion = could_not_look(*arguments)
        return replace(
            conclusion, records=[replace(record, outcome=Outcome.IN_SYNC) for record in conclusion.records]
        )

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
    patch.setattr("idwarden.engine.reports.Reporter.reports", lambda self: [])


def debounce_every_call(patch):
    patch.setattr("idwarden.engine.debounce.is_urgent", lambda case: False)


def let_a_call_restart_the_clock(patch):
    patch.setattr(origins.Tracker, "_clock_start", lambda *arguments: 0)
    patch.setattr(origins, "_after_resend", lambda origin, entry, standing: replace(origin, time=entry.time))


def make_grants_wait(patch):
    patch.setattr("idwarden.engine.deadlines.Clocks._shortened", lambda *arguments: None)


def never_check_an_early_restore(patch):
    patch.setattr(origins.Tracker, "_after_restore", lambda *arguments: None)


def baseline_whatever_is_live(patch):
    patch.setattr(origins.Tracker, "_worth_an_author", lambda *arguments: False)


def let_deployers_undo_fixes_quietly(patch):
    patch.setattr(origins.Tracker, "_is_fix", lambda *arguments: False)


@pytest.mark.parametrize(
    ("guarantee", "sabotage"),
    [
        ("G1", write_a_stale_name),
        ("G2", never_sweep),
        ("G3", store_no_intent),
        ("G4", alert_at_every_look),
        ("G5", trust_nobody),
        ("G6", let_a_resend_count),
        ("G7", never_give_up),
        ("G8", call_an_error_in_sync),
        ("G9", copy_the_whole_reply),
        ("G10", believe_the_body),
        ("G11", count_nothing),
        ("G12", alert_only_from_reads),
        ("G12", debounce_every_call),
        ("G13", let_a_call_restart_the_clock),
        ("G13", make_grants_wait),
        ("G13", never_check_an_early_restore),
        ("G14", baseline_whatever_is_live),
        ("G14", let_deployers_undo_fixes_quietly),
    ],
)
def test_the_simulation_catches_a_guarantee_that_is_broken_on_purpose(monkeypatch, guarantee, sabotage):
    sabotage(monkeypatch)
    assert any(name == guarantee for seed in range(200) for name, _ in play(seed)[1])
