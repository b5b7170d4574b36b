"""G13: exposure is bounded, and an early restore that was wrong is put right."""

import pytest

from idwarden.primitives.clock import epoch
from idwarden_cli.sandbox.functions import Crash
from tests.lab import (
    ADMIN_POLICY,
    DATA,
    DEPLOYERS,
    EVERYTHING,
    GRANTORS,
    OAUTH,
    POLICY,
    RECOMMENDED,
    RESPONDERS,
    VIEW_ONLY,
    WEB,
    caller,
    codes,
    finding,
    outcomes,
)

TRUSTING = {"trusted_deployers": DEPLOYERS, "break_glass_roles": RESPONDERS}
CONTAINING = TRUSTING | {"contain_after": "60s"}
EVIL = "https://evil.example/cb"
DENY = {"Effect": "Deny", "Action": "s3:*", "Resource": "*"}
SETTLE = 900


def manage(found, settings=TRUSTING):
    return found.manage(
        settings=settings | {"temporary_grantors": GRANTORS},
        managed_policies=[VIEW_ONLY],
        customer_managed_policies=[],
        inline_policy=None,
        permissions_boundary=None,
        session_duration="1h",
        assignments=[{"group": "operators", "accounts": [WEB]}],
        restore_assignments=["remove"],
    )


def busy(lab, found, every):
    """A pipeline that assigns one more group every so often."""
    return lambda second: second % every or found.assign(lab.principal("Group", f"g{second}"), WEB, "deploy-sso")


GRANTS = {
    "policy": (lambda found, user: found.attach(ADMIN_POLICY), lambda live, user: ADMIN_POLICY not in live.managed),
    "own policy": (lambda found, user: found.attach("extra"), lambda live, user: not live.customer),
    "inline": (lambda found, user: found.put_inline(EVERYTHING), lambda live, user: not live.inline),
    "assignment": (
        lambda found, user: found.assign(user, WEB, type="USER") and found.lab.run(5),
        lambda live, user: ("USER", user) not in live.assignments[WEB],
    ),
}


@pytest.mark.parametrize("every", [1000, 20, 2])
@pytest.mark.parametrize("grant", GRANTS)
def test_a_grant_is_undone_within_a_minute_however_busy_the_set_is(lab, in_use, guest, grant, every):
    lab.create_policy(WEB, "extra")
    manage(in_use)
    (give, is_gone), start = GRANTS[grant], lab.clock.now()
    give(in_use, guest)
    assert not is_gone(in_use.live, guest)
    lab.seconds_until(lambda: is_gone(in_use.live, guest), meanwhile=busy(lab, in_use, every))
    assert lab.clock.now() - start <= 60
    lab.run(60)
    assert set(in_use.live.provisioned.values()) == {in_use.live.version}
    lab.settle()
    assert outcomes(lab.alerts()) == ["drifted", "restored"]
    assert lab.cli("status").status == 0


def test_provisioning_follows_in_the_first_gap_between_other_requests(lab, in_use):
    manage(in_use)
    in_use.attach(ADMIN_POLICY)
    in_use.assign(lab.principal("Group", "more"), DATA, "deploy-sso")

    def published():
        live = in_use.live
        return ADMIN_POLICY not in live.managed and set(live.provisioned.values()) == {live.version}

    assert lab.seconds_until(published, meanwhile=busy(lab, in_use, 20)) <= 80


@pytest.mark.parametrize(
    "restrict",
    [
        lambda found: found.attach("arn:aws:iam::aws:policy/AWSDenyAll"),
        lambda found: found.attach("quarantine"),
        lambda found: found.attach("unreadable"),
        lambda found: found.put_inline(POLICY | {"Statement": [DENY]}),
        lambda found: found.put_inline(POLICY | {"Statement": [*EVERYTHING["Statement"], DENY]}),
        lambda found: found.call(
            "PutPermissionsBoundaryToPermissionSet", PermissionsBoundary={"ManagedPolicyArn": VIEW_ONLY}
        ),
    ],
    ids=["managed", "customer", "absent", "inline", "inline with admin", "boundary"],
)
def test_an_added_deny_or_boundary_waits_for_the_settle_period_and_says_so(lab, in_use, restrict):
    lab.create_policy(WEB, "quarantine", POLICY | {"Statement": [DENY]})
    manage(in_use, CONTAINING)
    restrict(in_use)
    lab.run()
    restore_at = epoch(finding(lab.alert(), "value_changed")["restore_at"])
    assert SETTLE - 5 < lab.seconds_until(lab.writes, meanwhile=busy(lab, in_use, 100)) <= SETTLE + 60
    assert 0 <= lab.clock.now() - restore_at < 60


def test_an_audience_is_removed_within_a_minute_and_one_overwrite_is_no_fight(lab):
    provider = lab.provider(audiences=["base"]).manage(
        settings=TRUSTING, audiences=["base"], unclaimed_audiences="remove"
    )
    for number in range(5):
        provider.add(f"stray-{number}")
        assert lab.seconds_until(lambda: provider.audiences == {"base"}) <= 60
    lab.settle()
    assert "restore_loop" not in {code for alert in lab.alerts() for code in codes(alert)}


def test_a_claimed_audience_comes_back_after_contain_after(lab):
    provider = lab.provider(audiences=["base"]).manage(settings=CONTAINING, audiences=["base"])
    provider.remove("base")
    assert (
        59
        <= lab.seconds_until(
            lambda: provider.audiences,
            meanwhile=lambda s: (
                s % 20
                or provider.call(
                    "TagOpenIDConnectProvider", "deploy-platform", Tags=[{"Key": "run", "Value": str(s)}]
                )
            ),
        )
        <= 69
    )


def test_contain_after_leaves_a_medium_finding_to_the_settle_period(lab):
    client = lab.client(**OAUTH).manage(settings=CONTAINING, logout_urls=OAUTH["LogoutURLs"])
    client.save(LogoutURLs=[EVIL])
    assert SETTLE - 5 < lab.seconds_until(lab.writes) <= SETTLE + 60


@pytest.mark.parametrize(("settings", "least", "most"), [(TRUSTING, 895, 960), (CONTAINING, 58, 70)])
@pytest.mark.parametrize("trick", ["resend", "another value", "swap", "undo and redo", "deployer's work"])
def test_no_later_call_restarts_a_values_clock(lab, settings, least, most, trick):
    good = OAUTH["CallbackURLs"]
    client = lab.client(**OAUTH).manage(settings=settings, callback_urls=good, access_token_validity="1h")
    client.save(
        **{"AccessTokenValidity": 2}
        if trick in ("another value", "deployer's work")
        else {"CallbackURLs": [*good, EVIL]}
    )
    other = lab.client(pool=client.pool) if trick == "deployer's work" else None

    def meanwhile(second):
        if second % (least // 4) != 5:
            return
        if trick == "undo and redo":
            client.save(CallbackURLs=good)
            lab.run(1)
        if other:
            other.save("deploy-web", ClientName=f"n{second}")
        else:
            client.save(
                **{
                    "resend": {},
                    "another value": {"AccessTokenValidity": 3 + second % 20},
                    "swap": {"CallbackURLs": [*good, f"https://{second % 7}.evil.example/{second}"]},
                    "undo and redo": {"CallbackURLs": [*good, EVIL]},
                }[trick]
            )

    assert least - 4 <= lab.seconds_until(lab.writes, meanwhile=meanwhile) <= most
    assert (sorted(client.live["CallbackURLs"]), client.live.get("AccessTokenValidity", 1)) == (good, 1)


def test_a_pipelines_work_on_other_values_holds_up_neither_a_restore_nor_a_new_desired_value(lab, in_use):
    manage(in_use)
    in_use.call("UpdatePermissionSet", SessionDuration="PT9H")
    traffic = busy(lab, in_use, 50)
    assert lab.seconds_until(lambda: in_use.live.described["SessionDuration"] == "PT1H", meanwhile=traffic) <= 960
    lab.apply(in_use.document(settings=TRUSTING, managed_policies=[]))
    assert in_use.live.managed == []


def test_a_fight_over_one_value_does_not_shield_another(lab, in_use):
    manage(in_use)
    for _ in range(4):
        in_use.put_inline(EVERYTHING)
        lab.run(100)
    assert "inline_policy" in finding(lab.alerts()[-1], "restore_loop")["message"]
    in_use.attach(ADMIN_POLICY)
    lab.run(59)
    assert (in_use.live.managed, bool(in_use.live.inline)) == ([VIEW_ONLY], True)
    assert "restore_loop" in codes(lab.status(in_use.resource))


@pytest.mark.parametrize("command", [["pause"], ["exempt", "operations", "--reason", "A drill"]], ids=str)
def test_a_pause_or_exemption_overrides_the_deadline_and_says_until_when(lab, in_use, command):
    manage(in_use)
    until = lab.cli(*command, "--for", "10m", "--output", "json").json["until"]
    in_use.attach(ADMIN_POLICY)
    lab.run(500)
    assert lab.writes() == [] and any(until in each["message"] for each in lab.alert()["findings"])
    lab.run(160)
    assert in_use.live.managed == [VIEW_ONLY]


def assigned_by_both(lab, found, user, role, delay):
    """A trusted role assigns, its event is late, and an outsider sends the same assignment."""
    lab.delay_events(role, delay)
    found.assign(user, WEB, role, "USER")
    lab.run(20)
    found.assign(user, WEB, "dev", "USER")
    lab.run(60)
    lab.heal()
    assert user not in found.assigned(WEB)
    lab.alerts()


@pytest.mark.parametrize("delay", [200, None], ids=["late", "lost"])
@pytest.mark.parametrize(
    ("role", "status"), [("deploy-sso", []), ("break-glass", ["assignment_added"]), ("elevator", [])]
)
def test_an_early_restore_of_a_trusted_roles_value_is_reversed(lab, in_use, guest, role, status, delay):
    assigned_by_both(lab, manage(in_use), guest, role, delay)
    lab.settle()
    lab.sweep()
    alerts = lab.alerts()
    assert f"/{role}/" in finding(alerts[0], "restore_reversed")["message"]
    assert (guest in in_use.assigned(WEB), len(lab.writes())) == (True, 2)
    assert [code for code in codes(lab.status(in_use.resource)) if code != "missed_event"] == status
    assert (guest in lab.cli("export").out) == (role == "deploy-sso")


@pytest.mark.parametrize("role", ["deploy-web", "break-glass"])
@pytest.mark.parametrize("touched", [False, True])
def test_a_value_is_written_back_only_if_no_call_has_touched_it(lab, role, touched):
    good = OAUTH["CallbackURLs"]
    client = lab.client(**OAUTH).manage(settings=CONTAINING, callback_urls=good)
    lab.delay_events(role, 300)
    client.save(role, CallbackURLs=[*good, "https://new.example"])
    client.save()
    lab.run(100)
    assert sorted(client.live["CallbackURLs"]) == good
    if touched:
        client.save("colleague")
    lab.settle()
    assert "restore_reversed" in {code for alert in lab.alerts() for code in codes(alert)}
    assert ("https://new.example" in client.live["CallbackURLs"], len(lab.writes())) == (not touched, 2 - touched)
    if touched:
        assert finding(lab.status(client.resource), "restore_reversed")["held"] == "doubt"
        assert (lab.cli("accept", client.id, "--yes").status, lab.sweep().status) == (0, 0)


def test_writing_back_obeys_a_pause(lab, in_use, guest):
    assigned_by_both(lab, manage(in_use), guest, "deploy-sso", 200)
    lab.cli("pause")
    lab.settle()
    assert (caller(lab.alerts()[0]), guest in in_use.assigned(WEB)) == ("deploy-sso", False)
    lab.cli("resume", "--yes")
    lab.run(60)
    assert guest in in_use.assigned(WEB)


def test_a_trusted_request_that_failed_reverses_nothing(lab, in_use, guest):
    manage(in_use)
    lab.identity_center.next_failures.append("Rate exceeded")
    assigned_by_both(lab, in_use, guest, "deploy-sso", 200)
    lab.settle()
    assert "restore_reversed" not in {code for alert in lab.alerts() for code in codes(alert)}
    assert (guest in in_use.assigned(WEB), len(lab.writes())) == (False, 1)


@pytest.mark.parametrize("written", ["29s", "16m", "60"])
def test_contain_after_has_bounds_and_a_unit(lab, written):
    result = lab.with_documents("validate", {"kind": "Defaults", "name": "all", "contain_after": written})
    assert (result.status, "contain_after" in result.out + result.err) == (1, True)


def test_a_grant_that_is_made_again_in_the_second_of_its_restore_is_undone_again(lab):
    provider = lab.provider(audiences=["a"]).manage(
        settings=TRUSTING, audiences=["a"], unclaimed_audiences="remove"
    )
    provider.add("evil")
    lab.seconds_until(lab.writes)
    assert epoch(lab.writes()[0]["eventTime"]) == int(lab.clock.now())
    provider.add("evil")
    assert lab.seconds_until(lambda: provider.audiences == {"a"}) <= 60


def test_where_nobody_is_trusted_a_very_late_event_still_explains_its_value(lab, in_use, guest):
    in_use.manage(assignments=[{"group": "operators", "accounts": [WEB]}], restore_assignments=["remove"])
    lab.delay_events("dev", 1500)
    in_use.assign(guest, WEB, type="USER")
    lab.run(1200)
    in_use.call("UpdatePermissionSet", "other", Description="Closes the ledger")
    assert lab.seconds_until(lambda: guest not in in_use.assigned(WEB)) <= 300 + 60
    assert caller(lab.alerts()[-1]) == "dev"


@pytest.mark.parametrize("widens", [True, False])
def test_an_early_restore_never_widens_to_a_value_that_a_deployer_may_only_have_resent(lab, widens):
    good = OAUTH["CallbackURLs"]
    client = lab.client(**OAUTH).manage(settings=CONTAINING, callback_urls=good)
    lab.delay_events("intruder", None)
    client.save("intruder" if widens else "deploy-web", CallbackURLs=[*good, EVIL] if widens else good[:1])
    client.save("deploy-web", ClientName="renamed")
    lab.run(30)
    client.save(CallbackURLs=good)
    lab.run(70)
    assert sorted(client.live["CallbackURLs"]) == (good if widens else good[:1])
    lab.settle()
    assert len(lab.writes()) == (not widens)


def test_a_restore_that_cannot_be_published_says_that_administrator_access_is_still_live(lab, in_use):
    in_use.manage(settings=TRUSTING, managed_policies=[VIEW_ONLY])
    in_use.attach(ADMIN_POLICY)
    in_use.provision()
    lab.run(10)
    in_use.call("UpdatePermissionSet", SessionDuration="PT12H")
    lab.settle()
    left = finding(lab.status(in_use.resource), "not_provisioned")
    assert (left["severity"], "gives administrator access" in left["message"]) == ("critical", True)
    assert left["message"] in str(lab.alerts())


def test_a_promised_restore_that_is_called_off_is_alerted(lab):
    client = lab.client(**OAUTH).manage(settings=TRUSTING, callback_urls=OAUTH["CallbackURLs"])
    client.save(CallbackURLs=[EVIL])
    lab.run(60)
    client.save("deploy-web", ClientName="renamed")
    lab.settle()
    first, second = (finding(alert, "value_changed") for alert in lab.alerts())
    assert ("restore_at" in first, second["held"]) == (True, "doubt")


def test_a_responder_prevails_over_a_restore_whose_worker_died(lab):
    provider = lab.provider(audiences=["a"]).manage(settings=TRUSTING, audiences=["a"])
    lab.fail("AddClientIDToOpenIDConnectProvider", Crash(), 1, after=True)
    provider.remove("a")
    lab.seconds_until(lab.writes)
    provider.remove("a", "break-glass")
    lab.run(5000)
    assert (provider.audiences, len(lab.writes())) == (set(), 1)


def test_a_baselined_audience_that_is_removed_is_contained(lab):
    lab.lose_events()
    provider = lab.provider(audiences=["a", "b"])
    lab.heal()
    lab.run(2000)
    lab.apply(RECOMMENDED | CONTAINING | {"mode": "enforce"})
    lab.sweep()
    provider.remove("a")
    assert lab.seconds_until(lab.writes) <= 70
    assert "audience_removed" in codes(lab.alerts()[0])


def test_a_field_that_cannot_be_restored_does_not_shield_another(lab):
    client = lab.client(**OAUTH).manage(callback_urls=OAUTH["CallbackURLs"], access_token_validity="1h")
    client.save(CallbackURLs=[EVIL], DefaultRedirectURI=EVIL, AccessTokenValidity=24)
    lab.run(60)
    assert (client.live["AccessTokenValidity"], client.live["CallbackURLs"]) == (1, [EVIL])
    assert "restore_conflict" in codes(lab.alerts()[-1])


def test_a_removal_that_is_undone_and_made_again_is_not_debounced_past_its_deadline(lab, in_use, group):
    assignments = [{"group": "operators", "accounts": [WEB]}]
    in_use.manage(settings=CONTAINING, assignments=assignments, restore_assignments=["add"])
    start = lab.clock.now()
    for change, pause in ((in_use.unassign, 45), (in_use.assign, 8), (in_use.unassign, 0)):
        change(group, WEB)
        lab.run(pause)
    lab.seconds_until(lab.writes)
    assert lab.clock.now() - start <= 70


def test_a_deployer_whose_resend_overlaps_a_restore_does_not_launder_the_value(lab):
    client = lab.client().manage(settings=CONTAINING, access_token_validity="1h")
    client.save(AccessTokenValidity=24)

    def overlapped(request, proceed):
        if request.operation == "UpdateUserPoolClient":
            lab.heal()
            client.save("deploy-web")
        return proceed()

    lab.intercept = overlapped
    lab.run(3 * SETTLE)
    assert (client.live["AccessTokenValidity"], lab.records("--outcome", "adopted")) == (1, [])
    assert lab.status(client.resource)["outcome"] == "in_sync"


def test_a_responder_who_names_an_outsiders_value_makes_it_their_own(lab):
    provider = lab.provider(audiences=["a"]).manage(settings=TRUSTING, audiences=["a"])
    provider.remove("a")
    provider.remove("a", "break-glass")
    lab.settle()
    assert (lab.writes(), finding(lab.status(provider.resource), "audience_removed")["held"]) == ([], "break_glass")


def test_a_deployer_whose_call_overlaps_a_restore_is_not_credited_with_a_later_value(lab):
    spec = {"access_token_validity": "1h", "callback_urls": OAUTH["CallbackURLs"]}
    client = lab.client(**OAUTH).manage(settings=CONTAINING, **spec)
    lab.delay_events("deploy-web", 800)
    client.save(CallbackURLs=["https://evil.example/cb"])

    def overlapped(request, proceed):
        if request.operation == "UpdateUserPoolClient":
            lab.intercept = lambda request, proceed: proceed()
            client.save("deploy-web")
        return proceed()

    lab.intercept = overlapped
    lab.run(600)
    lab.delay_events("dev", 800)
    client.save(AccessTokenValidity=24)
    lab.run(3 * SETTLE)
    assert (client.live["AccessTokenValidity"], lab.records("--outcome", "adopted")) == (1, [])
