"""A synthetic value of everything that is stored or queued, with every field set, and each field's default.

`make generate` adds new fields to this version's sample. A released version's sample is never written again.
"""

import dataclasses
import json
import types
from enum import Enum
from pathlib import Path
from typing import Any, get_args, get_origin

from idwarden.alerts.storm import Held, Window
from idwarden.aws.directory import Directory
from idwarden.config.documents import Config
from idwarden.coverage.gaps import Gap
from idwarden.coverage.health import Health
from idwarden.coverage.settings_changes import Reviewed
from idwarden.deployment.settings import Settings
from idwarden.deployment.version import VERSION
from idwarden.engine.messages.search import Search
from idwarden.kinds.directory_group import reading as group
from idwarden.kinds.oidc_provider import facts as provider
from idwarden.kinds.permission_set.reading import Remembered
from idwarden.model import Actor, Change, Record
from idwarden.model.access import AccessEntry
from idwarden.primitives.codec import FLAT, encode, stored_name
from idwarden.store.announced import Announced
from idwarden.store.configs import Version
from idwarden.store.fleet import Fleet
from idwarden.store.state import Flood, State
from idwarden.store.sweeps import Progress, SweepScope
from idwarden.store.undos import Undo
from idwarden.sweeps.fanout import AccountSweep, Moves

HERE = Path(__file__).parent
REQUIRED = "(required)"
# The samples know these by their keys, so a class may be renamed or moved.
STORED = {
    "access entry": AccessEntry,
    "account sweep": AccountSweep,
    "actor": Actor,
    "announced access": Announced,
    "change": Change,
    "config": Config,
    "config version": Version,
    "directory": Directory,
    "fleet": Fleet,
    "flood": Flood,
    "gap": Gap,
    "group memory": group.Facts,
    "health": Health,
    "held alert": Held,
    "moves": Moves,
    "permission set memory": Remembered,
    "provider memory": provider.Facts,
    "record": Record,
    "reviewed settings": Reviewed,
    "search": Search,
    "settings": Settings,
    "state": State,
    "storm window": Window,
    "sweep progress": Progress,
    "sweep scope": SweepScope,
    "undo": Undo,
}


def _default(field):
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _filled(annotation, name, default=None):
    """Never the default, which the codec would leave out."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is types.UnionType:
        return _filled(arguments[0], name, default)
    if origin in (tuple, list):
        return origin([_filled(arguments[0], name)])
    if origin is dict:
        return {"key": _filled(arguments[1], name)}
    if dataclasses.is_dataclass(annotation):
        fields = dataclasses.fields(annotation)
        return annotation(*(_filled(each.type, each.name, _default(each)) for each in fields))
    if annotation is not Any and issubclass(annotation, Enum):
        return next(each for each in annotation if each is not default)
    return {bool: default is not True, int: 7, float: 7.5, str: f"some {name}", Any: f"some {name}"}[annotation]


def _as_json(value):
    if isinstance(value, tuple):
        return [*map(_as_json, value)]
    return REQUIRED if value is dataclasses.MISSING else encode(value)


def promises(annotation, path):
    """By path: the default of each field, and each value of an enum."""
    if dataclasses.is_dataclass(annotation):
        for field in dataclasses.fields(annotation):
            if (name := stored_name(field)) == FLAT:
                yield from promises(field.type, path)
            else:
                yield f"{path}.{name}", _as_json(_default(field))
                yield from promises(field.type, f"{path}.{name}")
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from ((f"{path} may be {each}", True) for each in annotation)
    for argument in get_args(annotation):
        yield from promises(argument, path)


def todays_promises():
    return {path: value for name, cls in STORED.items() for path, value in promises(cls, name)}


def samples():
    return {path.stem: json.loads(path.read_text()) for path in sorted(HERE.glob("fields-*.json"))}


if __name__ == "__main__":
    own = f"fields-{VERSION}"
    earlier = {path for name, sample in samples().items() if name != own for path in sample["promises"]}
    new = {path: value for path, value in todays_promises().items() if path not in earlier}
    values = {name: encode(_filled(STORED[name], name)) for name in sorted({path.split(".")[0] for path in new})}
    if new.keys() - samples().get(own, {"promises": {}})["promises"].keys():
        (HERE / f"{own}.json").write_text(json.dumps({"values": values, "promises": new}, indent=0) + "\n")
