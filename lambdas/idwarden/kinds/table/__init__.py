"""A kind as a table of fields. `table_kind` derives all the rest, and `replace` overrides any part of it."""

from idwarden.kinds.table.calls import Call, Calls, Does, Sent, for_each_candidate, sent_by
from idwarden.kinds.table.fields import Field, FieldTable
from idwarden.kinds.table.identity import Address
from idwarden.kinds.table.kind import table_kind
from idwarden.kinds.table.overlays import overlaid
from idwarden.kinds.table.rules import forbid
from idwarden.kinds.table.types import (
    FLAG,
    Duration,
    FieldType,
    KeyedList,
    MapOf,
    Policy,
    Scalar,
    Secret,
    SetOf,
    Struct,
)
from idwarden.kinds.table.unlisted import DIGESTS, api_paths, originals, unlisted_digests, veiled
from idwarden.kinds.table.writes import PerMember, ReplaceAll, restores, writes

__all__ = [
    "DIGESTS",
    "FLAG",
    "Address",
    "Call",
    "Calls",
    "Does",
    "Duration",
    "Field",
    "FieldTable",
    "FieldType",
    "KeyedList",
    "MapOf",
    "PerMember",
    "Policy",
    "ReplaceAll",
    "Scalar",
    "Secret",
    "Sent",
    "SetOf",
    "Struct",
    "api_paths",
    "for_each_candidate",
    "forbid",
    "originals",
    "overlaid",
    "restores",
    "sent_by",
    "table_kind",
    "unlisted_digests",
    "veiled",
    "writes",
]
