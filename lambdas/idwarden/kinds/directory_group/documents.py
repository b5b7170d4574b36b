"""A group's document, which may give the group and its members by name."""

import re

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import find_principal, name_of, required_instance
from idwarden.config.documents import ACCOUNT, REGION, RESOURCE_SETTINGS, Body, Document, document_type, identifier
from idwarden.config.shapes import At, mapping, text
from idwarden.kinds.directory_group.reading import MEMBERS, Facts
from idwarden.kinds.exchange import Documents, Live, Target, UnknownName
from idwarden.kinds.table import SetOf
from idwarden.model import Place, path_of
from idwarden.model.access import DIRECTORY_ID
from idwarden.model.values import Atoms, Values, overlay
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series

NAME, SEGMENT = "DirectoryGroup", "group"
GROUP_ID = text(DIRECTORY_ID, "a group's ID")
MEMBER_LIST = SetOf(text(longest=128), 50_000)
_BY_NAME = "name:"  # stands in for the ID until `identify` has looked it up


def _build(body: Body, at: At) -> Document:
    if not body.keys() & {"group", "group_id"}:
        at.fail("group or group_id is missing.")
    path = body.get("group_id") or f"{_BY_NAME}{body.get('group')}"
    return Document(
        NAME, Place(body["account"], body["region"], SEGMENT).resource(path), body, dict(body.get("spec", {}))
    )


DOCUMENT = document_type(
    NAME,
    {"account": identifier(ACCOUNT), "region": identifier(REGION)},
    {
        "group": text().about("The group's display name. With group_id, it is only a label."),
        "group_id": identifier(GROUP_ID),
        **RESOURCE_SETTINGS,
        "spec": mapping({MEMBERS: MEMBER_LIST.shape.about("User names or user IDs.")}),
    },
    _build,
)


def identify(cloud: Cloud, document: Document) -> Document:
    if "group_id" in document.body:
        return document
    place, name = Place.of(document.resource), document.body["group"]
    if not (found := find_principal(required_instance(cloud, place), "GROUP", name)):
        raise UnknownName("group", f"the directory has no group named {name!r}.")
    id = found.partition("/")[2]
    return replace(
        document, resource=place.resource(id), body=DOCUMENT.shape.read(document.body | {"group_id": id}, At())
    )


def pin(cloud: Cloud, document: Document, stored: Document | None) -> Document:
    """A pin holds as long as its ID exists, so a rename in the directory changes nothing."""
    if "group_id" not in document.body:
        raise UnknownName("group_id", "it is missing. The CLI looks it up from the group's name.")
    pins, names = {}, [each for each in document.values.get(MEMBERS, ()) if not re.fullmatch(DIRECTORY_ID, each)]
    for name in names:
        instance, earlier = (
            required_instance(cloud, Place.of(document.resource)),
            stored.pins.get(name) if stored else None,
        )
        if found := earlier if earlier and name_of(instance, earlier) else find_principal(instance, "USER", name):
            pins[name] = found
    if unknown := [repr(name) for name in names if name not in pins]:
        raise UnknownName(MEMBERS, f"the directory has no user named {series(unknown)}.")
    return replace(document, pins=pins)


def _ids(document: Document) -> dict[str, str]:
    """Each member as written, by ID."""
    return {document.pins.get(each, each).removeprefix("USER/"): each for each in document.values.get(MEMBERS, ())}


def target(documents: Documents, live: Live[Facts]) -> Target:
    return Target({MEMBERS: sorted(_ids(documents[0]))} if MEMBERS in documents[0].values else {})


def capture(resource: str, live: Live[Facts]) -> Body:
    """Names are for people's files. A baseline keeps IDs, which need no looking up."""
    place, names = Place.of(resource), live.facts.names if live.facts.whole else {}
    identity = {"account": place.account, "region": place.region, "group": live.name, "group_id": path_of(resource)}
    return {"kind": NAME, **identity, "spec": {MEMBERS: sorted(names.get(id, id) for id in live.values[MEMBERS])}}


def amend(documents: Documents, adopted: Atoms) -> list[Body]:
    [document] = documents
    if MEMBERS not in document.values:
        return [document.body]
    written = _ids(document)
    members = overlay({MEMBERS: [*written]}, adopted)[MEMBERS]
    return [document.body | {"spec": {MEMBERS: sorted(written.get(id, id) for id in members)}}]


def spec_of(values: Values, live: Live[Facts] | None) -> Values:
    names = live.facts.names if live else {}
    return values | ({MEMBERS: sorted(names.get(id, id) for id in values[MEMBERS])} if MEMBERS in values else {})
