"""A provider's resource owns its whole list of audiences, which may also hold other teams'."""

from collections.abc import Iterator
from typing import Any

from idwarden.kinds.oidc_provider.identity import AUDIENCES, THUMBPRINTS
from idwarden.kinds.oidc_provider.identity import NAME as NAME
from idwarden.kinds.oidc_provider.owners import other_owners
from idwarden_cli.kinds.oidc_provider.importer import PROVIDER
from idwarden_cli.patches.edits import Block, Code, Edit, Tool, Wanted, type_in

IGNORE_AUDIENCES = {"lifecycle": Block(ignore_changes=Code("[client_id_list]"))}


def edits(wanted: Wanted, tool: Tool) -> Iterator[Edit]:
    terraform, attributes, note = tool is Tool.TERRAFORM, dict[str, Any](), ""
    if THUMBPRINTS in wanted.fields:
        attributes["thumbprint_list" if terraform else "ThumbprintList"] = wanted.values[THUMBPRINTS]
    if AUDIENCES in wanted.fields:
        theirs = other_owners(wanted.config.documents, wanted.state.read.memory)
        own = [each for each in wanted.values[AUDIENCES] if each not in theirs]
        attributes["client_id_list" if terraform else "ClientIdList"] = (
            own if terraform else wanted.values[AUDIENCES]
        )
        attributes |= IGNORE_AUDIENCES if theirs and terraform else {}
        note = "Other teams claim audiences on this provider, which this stack must not remove." * bool(theirs)
    yield Edit(type_in(PROVIDER, tool), attributes, note, main=True)
