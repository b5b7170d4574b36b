"""Whose change is it? G5: it never fights a pipeline or a responder. G6: it never restores on a guess."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden.primitives.clock import HOUR
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from tests.lab import (
    ADMIN_POLICY,
    DATA,
    DAY_LONG,
    DEPLOYERS,
    OAUTH,
    RESPONDERS,
    VIEW_ONLY,
    WEB,
    Lab,
    codes,
    finding,
    outcomes,
)

TRUSTING = {"trusted_deployers": DEPLOYERS, "break_glass_roles": RESPONDERS}
SPEC = {"access_token_validity": "24h", "auth_session_validity": "3m", "logout_urls": OAUTH["LogoutURLs"]}


def guarded(lab):
    return lab.client(**DAY_LONG, **OAUTH).manage(settings=TRUSTING, **SPEC)


def exported(lab):
    return lab.cli("export", "--output", "json").json[0]["spec"]


def test_a_deployers_change_is_adopted_quietly(either):
    client = guarded(either)
    client.save("deploy-web", AccessTokenValidity=2)
    either.settle()
    [record] = either.records("--outcome", "adopted")
    assert record["changes"] == [{"field": "access_token_validity", "before": "24h", "after": "2h"}]
    assert (either.alerts(), either.writes(), exported(either)["access_token_validity"]) == ([], [], "2h")


def test_an_outsiders_change_is_alerted_at_once_and_restored_once_settled(lab):
    client = guarded(lab)
    client.save(AccessTokenValidity=2)
    lab.run(600)
    assert (lab.alert()["outcome"], lab.writes()) == ("drifted", [])
    lab.run(400)
    assert lab.alert()["outcome"] == "restored"


def test_p1_events_in_reverse(either):
    client = guarded(either)
    either.eventbridge.delays = lambda event: [300 if "deploy" in event["detail"]["userIdentity"]["arn"] else 0]
    client.save("deploy-web", AccessTokenValidity=2)
    client.save(AuthSessionValidity=9)
    either.settle()
    assert (client.live["AccessTokenValidity"], client.live["AuthSessionValidity"]) == (2, 3)
    assert exported(either)["access_token_validity"] == "2h"


@pytest.mark.parametrize("outsiders_event", [[0], [300], []])
def test_p2_an_outsiders_value_that_a_deployer_resent_is_held(lab, outsiders_event):
    client = guarded(lab)
    lab.eventbridge.delays = lambda event: (
        [0] if "deploy" in event["detail"]["userIdentity"]["arn"] else outsiders_event
    )
    client.save(AccessTokenValidity=2)
    client.save("deploy-web")
    lab.settle()
    status = lab.status(client.resource)
    assert (status["incident_state"], finding(status, "value_changed")["held"]) == ("open", "doubt")
    assert (len(lab.alerts()), lab.writes(), exported(lab)["access_token_validity"]) == (1, [], "24h")


@pytest.mark.parametrize("logs_replies", [True, False])
def test_p3_leaving_a_field_out_is_a_change_too(either, logs_replies):
    either.cloudtrail.logs_replies = logs_replies
    guarded(either).save("deploy-web", without=["LogoutURLs"])
    either.settle()
    assert (exported(either)["logout_urls"], either.alerts(), either.writes()) == ([], [], [])


def test_p4_only_the_outsiders_policy_is_detached(lab):
    found = lab.permission_set().manage(settings=TRUSTING, managed_policies=[])
    found.attach(ADMIN_POLICY)
    found.attach(VIEW_ONLY, "deploy-sso")
    lab.settle()
    assert found.live.managed == exported(lab)["managed_policies"] == [VIEW_ONLY]


def test_p5_an_unrelated_merge_does_not_undo_a_deployment(lab):
    client = guarded(lab)
    client.save("deploy-web", AccessTokenValidity=2)
    lab.settle()
    unrelated = client.document(settings=TRUSTING, **SPEC, enable_token_revocation=True)
    [planned] = lab.with_documents("plan", unrelated).json
    assert planned["adopted"] == [
        {"field": "access_token_validity", "file": "24h", "adopted": "2h", "stands": True}
    ]
    lab.apply(unrelated)
    lab.settle()
    assert (client.live["AccessTokenValidity"], lab.writes()) == (2, [])
    client.manage(settings=TRUSTING, **SPEC | {"access_token_validity": "5h"})
    assert client.live["AccessTokenValidity"] == 5


def test_an_event_older_than_the_last_apply_is_not_adopted(lab):
    client = guarded(lab)
    lab.eventbridge.delays = lambda event: [300]
    client.save("deploy-web", AccessTokenValidity=2)
    client.manage(settings=TRUSTING, **SPEC | {"access_token_validity": "5h"})
    assert (client.live["AccessTokenValidity"], exported(lab)["access_token_validity"]) == (5, "5h")


def test_p6_preview_clients_come_and_go_without_alerts(lab):
    lab.apply(
        {
            "kind": "Defaults",
            "name": "previews",
            "match": {"names": ["preview-*"]},
            "mode": "enforce",
            "new_resources": "baseline",
            **TRUSTING,
        }
    )
    for number, life in enumerate((0, 5, 600, 2 * HOUR)):
        client = lab.client(ClientName=f"preview-{number}")
        lab.run(life)
        client.call("DeleteUserPoolClient", "deploy-web")
    lab.settle()
    lab.sweep()
    assert (lab.alerts("CognitoAppClient"), len(lab.records("--outcome", "retired"))) == ([], 4)
    assert (
        lab.statuses(),
        "CognitoAppClient" in [each["kind"] for each in lab.cli("export", "--output", "json").json],
    ) == ([], False)


def test_a_baseline_is_enforced_and_a_rename_does_not_escape_it(lab):
    client = lab.client(**DAY_LONG)
    lab.apply(
        {"kind": "Defaults", "name": "all", "owner": "platform", "mode": "enforce", "new_resources": "baseline"},
        {"kind": "Defaults", "name": "previews", "match": {"names": ["preview-*"]}, "mode": "audit"},
    )
    client.save(AccessTokenValidity=2, ClientName="preview-1")
    lab.run(60)
    assert (lab.alert()["owner"], client.live["AccessTokenValidity"], client.live["ClientName"]) == (
        "platform",
        24,
        "web",
    )


def test_p7_what_a_responder_removed_does_not_come_back(lab):
    provider, group, found = lab.provider(), lab.principal("Group", "operators"), lab.permission_set()
    found.assign(group, WEB, "deploy-sso")
    provider.manage(settings=TRUSTING, audiences=["platform"])
    found.manage(
        settings=TRUSTING, assignments=[{"group": "operators", "accounts": [WEB]}], restore_assignments=["add"]
    )
    provider.remove("platform", "break-glass")
    found.unassign(group, WEB, "break-glass")
    lab.settle()
    lab.sweep()
    lab.settle()
    assert [alert["findings"][0]["held"] for alert in lab.alerts()] == ["break_glass"] * 2
    assert (provider.audiences, found.assigned(WEB)) == (set(), set())
    assert [
        lab.cli(verb, id, "--yes").status for verb, id in (("accept", provider.url), ("restore", "operations"))
    ] == [0, 0]
    assert (provider.audiences, found.assigned(WEB), lab.cli("status").status) == (set(), {group}, 0)


@pytest.mark.parametrize("managed", [True, False])
def test_p8_a_temporary_assignment_is_recorded_and_alerts_when_overdue(lab, managed):
    grantors = {"temporary_grantors": [{"role": "arn:aws:iam::*:role/elevator", "max_duration": "2h"}]}
    found, user = lab.permission_set(), lab.principal("User", "user-1")
    if managed:
        found.manage(settings=grantors, assignments=[], restore_assignments=["remove"])
    else:
        lab.apply({"kind": "Defaults", "name": "jit", **grantors})
    found.assign(user, WEB, "elevator", "USER")
    lab.run(2 * HOUR - 60)
    found.unassign(user, WEB, "elevator", "USER")
    found.assign(user, DATA, "elevator", "USER")
    lab.run(2 * HOUR - 60)
    assert (
        lab.alerts(),
        len({record["trigger"]["event_id"] for record in lab.records("--actor", "elevator")}),
    ) == ([], 3)
    lab.run(HOUR)
    assert (codes(lab.alert()), found.assigned(DATA), lab.writes()) == (["grant_overdue"], {user}, [])
    found.unassign(user, DATA, "elevator", "USER")
    lab.run(300)
    assert lab.alert()["incident_state"] == "resolved"


def test_p9_a_group_that_is_renamed_is_no_drift(lab):
    found, group = lab.permission_set(), lab.principal("Group", "operators")
    found.assign(group, WEB, "deploy-sso")
    spec = {"assignments": [{"group": "operators", "accounts": [WEB]}], "restore_assignments": ["add", "remove"]}
    found.manage(**spec)
    rename = [{"AttributePath": "displayName", "AttributeValue": "ops"}]
    lab.transport()(
        "identitystore", "UpdateGroup", IdentityStoreId=IDENTITY_STORE_ID, GroupId=group, Operations=rename
    )
    lab.principal("Group", "operators")
    assert (lab.with_documents("plan", found.document(**spec)).status, lab.sweep().status, lab.alerts()) == (
        0,
        0,
        [],
    )


def test_a_deployers_assignments_are_adopted_and_exported_unless_they_failed(lab):
    found, group = lab.permission_set(), lab.principal("Group", "operators")
    found.assign(group, WEB)
    found.manage(
        settings=TRUSTING,
        assignments=[{"group": "operators", "accounts": [WEB]}],
        restore_assignments=["add", "remove"],
    )
    found.assign(group, DATA, "deploy-sso")
    found.unassign(group, WEB, "deploy-sso")
    found.assign(group, "000000000000", "deploy-sso")
    lab.settle()
    assert (exported(lab)["assignments"], lab.writes()) == ([{"group": "operators", "accounts": [DATA]}], [])


def test_two_actors_in_one_second_are_held(lab):
    client = guarded(lab)
    lab.clock.time = int(lab.clock.time) + 1
    client.save("deploy-web", AccessTokenValidity=2)
    lab.clock.time -= 2
    client.save(AccessTokenValidity=3)
    lab.settle()
    assert (lab.alert()["findings"][0]["held"], lab.writes()) == ("doubt", [])


def test_an_outsiders_change_on_top_of_a_responders_is_held(lab):
    client = guarded(lab)
    client.save("break-glass", AccessTokenValidity=1)
    client.save(AccessTokenValidity=3)
    lab.settle()
    assert (lab.alert()["findings"][0]["held"], lab.writes()) == ("doubt", [])


@pytest.mark.parametrize(("trusting", "outcome"), [(TRUSTING, "drifted"), ({}, "restored")])
def test_what_stays_unexplained_is_restored_only_where_nobody_is_trusted(lab, trusting, outcome):
    client = lab.client(**DAY_LONG).manage(settings=trusting, access_token_validity="24h")
    client.live["AccessTokenValidity"] = 2
    lab.sweep()
    lab.settle()
    assert outcomes(lab.alerts()) == [outcome]


def test_without_the_history_nothing_guarded_is_restored(lab):
    client = guarded(lab)
    lab.fail("LookupEvents", "AccessDeniedException")
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert (outcomes(lab.alerts()), lab.writes()) == (["drifted", "error"], [])


def test_accept_and_restore_are_audited_and_refuse_a_resource_that_has_changed(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    client.save(AccessTokenValidity=2)
    for verb, meanwhile in (("accept", 3), ("restore", 4)):

        def intercept(request, proceed, meanwhile=meanwhile):
            if request.operation == "InvokeFunctionUrl":
                client.save(AccessTokenValidity=meanwhile)
            return proceed()

        lab.intercept = intercept
        result = lab.cli(verb, client.id, "--yes", "--output", "json")
        assert (result.status, codes(result.json)) == (1, ["changed_since"])
    lab.heal()
    assert (lab.cli("accept", client.id, stdin="n\n").status, exported(lab), lab.writes()) == (
        1,
        {"access_token_validity": "24h"},
        [],
    )
    record = lab.cli("accept", client.id, "--reason", "Agreed", "--output", "json", stdin="y\n").json
    assert (
        record["trigger"]["reason"],
        record["actor"]["arn"].endswith("user/admin"),
        record["incident_state"],
    ) == ("Agreed", True, "resolved")
    assert [each["documents"][0]["spec"] for each in lab.cli("history", client.id, "--output", "json").json] == [
        {"access_token_validity": "4h"},
        {"access_token_validity": "24h"},
    ]


def test_apply_does_not_overwrite_a_change_that_it_has_not_shown(lab):
    client = lab.client().manage("alert", access_token_validity="1h")

    def intercept(request, proceed):
        if request.operation == "InvokeFunctionUrl":
            lab.heal()
            lab.with_documents("apply", client.document("alert", access_token_validity="2h"), flags=["--yes"])
        return proceed()

    lab.intercept = intercept
    result = lab.with_documents("apply", client.document("alert", access_token_validity="3h"), flags=["--yes"])
    assert (result.status, "somebody else" in result.err, exported(lab)["access_token_validity"]) == (1, True, "2h")


FIELDS = {
    "AccessTokenValidity": ("access_token_validity", "h", 24),
    "AuthSessionValidity": ("auth_session_validity", "m", 3),
}
EDIT = st.tuples(
    st.booleans(),
    st.sampled_from(sorted(FIELDS)),
    st.lists(st.sampled_from([0, 5, 200, 800]), max_size=2),  # none is a lost event
    st.sampled_from([0, 10, 400, 1000]),
)


@settings(max_examples=80)
@given(st.lists(EDIT, min_size=1, max_size=6), st.sampled_from(["reset", "kept"]))
def test_in_any_order_the_deployer_is_never_reverted_and_the_outsider_never_adopted(edits, reading):
    lab = Lab(cognito_omitted=reading, validate=False)
    client = guarded(lab)
    deployed = {api: start for api, (_, _, start) in FIELDS.items()}
    # Every edit has a value of its own, so a value says who introduced it.
    for value, (by_deployer, api, delays, pause) in enumerate(edits, 4):
        lab.eventbridge.delays = lambda event, delays=delays: delays
        client.save("deploy-web" if by_deployer else "dev", **{api: value})
        deployed |= {api: value} if by_deployer else {}
        writes = len(lab.writes())
        lab.run(pause)
        assert not (by_deployer and lab.writes()[writes:] and client.live[api] != value)
    lab.sweep()
    lab.settle()
    lab.assert_nothing_failed()
    assert {name: exported(lab)[name] for name, _, _ in FIELDS.values()} == {
        FIELDS[api][0]: f"{value}{FIELDS[api][1]}" for api, value in deployed.items()
    }
    assert (
        all(client.live[api] == value for api, value in deployed.items())
        or lab.status(client.resource)["incident_state"] == "open"
    )


ASSIGNMENT = st.tuples(
    st.sampled_from(["deploy-sso", "dev", "break-glass"]),
    st.sampled_from([WEB, DATA]),
    st.integers(0, 1),
    st.lists(st.sampled_from([0, 5, 200, 800]), max_size=2),
    st.sampled_from([10, 400, 2000]),
)


@settings(max_examples=60)
@given(st.lists(ASSIGNMENT, min_size=1, max_size=6))
def test_in_any_order_no_trusted_roles_assignment_is_reverted_and_no_outsiders_adopted(toggles):
    lab = Lab(validate=False)
    found, groups = lab.permission_set(), [lab.principal("Group", name) for name in ("operators", "auditors")]
    found.assign(groups[0], WEB)
    found.manage(
        settings=TRUSTING,
        assignments=[{"group": "operators", "accounts": [WEB]}],
        restore_assignments=["add", "remove"],
    )
    latest, deployed, reverted = {}, set(), []

    def guard(request, proceed):
        if request.identity.name.startswith("idwarden") and request.operation.endswith("AccountAssignment"):
            reverted.extend(
                role for role in [latest.pop((request["TargetId"], request["PrincipalId"]), None)] if role != "dev"
            )
        return proceed()

    lab.intercept = guard
    for role, account, index, delays, pause in toggles:
        lab.eventbridge.delays = lambda event, delays=delays: delays
        adding = groups[index] not in found.assigned(account)
        (found.assign if adding else found.unassign)(groups[index], account, role)
        latest[account, groups[index]] = role
        deployed |= {(f"assignments:{account}/GROUP/{groups[index]}", adding)} if role == "deploy-sso" else set()
        lab.run(pause)
    lab.heal()
    lab.sweep("--kind", "PermissionSet")
    lab.settle()
    lab.assert_nothing_failed()
    adopted = lab.connection().runtime.configs.get([found.resource])[found.resource].adopted
    assert (reverted, set(adopted.items()) - deployed) == ([], set())
    status = lab.status(found.resource)
    assert status["incident_state"] == "open" or lab.cli("check", "-", stdin=lab.cli("export").out).status == 0


def test_the_worked_example_of_the_architecture_page(lab):
    spec = {"access_token_validity": "1h", "callback_urls": ["https://a.example"]}
    client = lab.client(CallbackURLs=["https://a.example"]).manage(
        settings={"trusted_deployers": DEPLOYERS}, **spec
    )

    def held():
        return {each["field"]: each.get("held") for each in lab.status(client.resource)["findings"]}

    lab.delay_events("deploy-web", 360)
    client.save("deploy-web", AccessTokenValidity=2)
    lab.heal()
    lab.run(58)
    client.save(CallbackURLs=["https://a.example", "https://b.example"])
    lab.run(58)
    assert (len(lab.alerts()), lab.writes()) == (1, [])
    client.save("deploy-web")
    lab.run(58)
    assert held() == {"access_token_validity": "doubt", "callback_urls": "doubt"}
    lab.settle()
    assert (held(), lab.writes(), len(lab.records("--outcome", "adopted"))) == ({"callback_urls": "doubt"}, [], 1)
