"""Whatever is too large for an item is split by the table, and read back whole."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idwarden.store.configs import _edited, _edits
from idwarden.store.table import Conflict, body_of, make_item
from tests.conformance.drivers.directory_group import DirectoryGroup
from tests.lab import RECOMMENDED, WEB, said


def large(seed):
    return Random(seed).randbytes(800_000).hex()


def live_pieces(lab):
    lab.clock.sleep(2)
    lab.dynamodb.expire()
    return [key for key in lab.dynamodb.tables["idwarden-state"].items if key[0].startswith("pieces#")]


@pytest.fixture
def table(lab):
    return lab.connection().runtime.table


def test_every_way_of_reading_gives_it_whole(table):
    table.write(table.put(make_item("a", "one", large(1))))
    table.put_many([make_item("a", "two", large(2))])
    assert body_of(table.get("a", "one")) == large(1)
    assert [*map(body_of, table.query("#pk = :pk", pk="a"))] == [large(1), large(2)]
    assert [*map(body_of, table.get_many([("a", "two")]))] == [large(2)]


def test_no_piece_outlives_a_replacement_a_deletion_or_a_lost_race(lab, table):
    table.write(table.put_revision(make_item("a", "b", large(1)), 0))
    number = len(live_pieces(lab))
    table.write(table.put_revision(make_item("a", "b", large(2)), 1))
    with pytest.raises(Conflict):
        table.write(table.put_revision(make_item("a", "b", large(3)), 1))
    assert (len(live_pieces(lab)), body_of(table.get("a", "b"))) == (number, large(2))
    table.write(table.delete("a", "b"))
    assert number and live_pieces(lab) == []


def test_a_reader_whose_item_is_replaced_meanwhile_gets_the_new_one(lab, table):
    table.write(table.put(make_item("a", "b", large(1))))

    def replacing(request, proceed):
        reply = proceed()
        lab.heal()
        table.write(table.put(make_item("a", "b", large(2))))
        return reply

    reader = lab.connection().runtime.table
    lab.intercept = replacing
    assert body_of(reader.get("a", "b")) == large(2)


def test_a_state_in_the_pieces_of_the_release_opens(lab, table):
    item = make_item("a", "state", large(1))
    packed = item["packed"]["B"]
    pieces = [
        make_item("pieces#a", str(n), None) | {"piece": {"B": packed[(n + 1) * 350_000 :][:350_000]}}
        for n in (0, 1)
    ]
    for each in (item | {"packed": {"B": packed[:350_000]}, "pieces": {"N": "2"}}, *pieces):
        lab.transport()("dynamodb", "PutItem", TableName="idwarden-state", Item=each)
    assert body_of(table.get("a", "state")) == large(1)


KEYS = st.sampled_from("abc")
MAPPINGS = st.dictionaries(
    KEYS, st.recursive(st.none() | st.lists(KEYS), lambda inner: st.dictionaries(KEYS, inner))
)


@given(MAPPINGS, MAPPINGS)
def test_a_versions_edits_lead_to_it(old, new):
    assert _edited(old, _edits(old, new)) == new


def test_a_large_groups_joiner_is_heard_and_its_history_has_every_version(lab):
    group = DirectoryGroup(lab)
    group.id = lab.principal("Group", "everyone")
    lab.identity_store.memberships[group.id] = {lab.new_id(): lab.new_id() for _ in range(300)}
    lab.permission_set().assign(group.id, WEB, "deploy-sso")
    lab.apply(RECOMMENDED)
    lab.sweep()
    for by in ("deploy-sync", "deploy-sync", "intruder"):
        group.add(by, lab.principal("User", f"guest-{lab.new_id()}"))
        lab.settle()
    alert = lab.alert()
    versions = lab.connection().runtime.configs.versions(alert["resource"])
    assert "guest-" in said(alert) and [len(each.config.adopted) for each in versions] == [2, 1, 0]
    assert [(each["before"], len(each["after"])) for each in lab.records("--outcome", "adopted")[0]["changes"]] == [
        ([], 1)
    ]
