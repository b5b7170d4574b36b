"""A route in one line."""

from idwarden.aws.directory import Directory
from idwarden.paths.graph import Hop, Route
from idwarden.paths.history import USER
from idwarden.primitives.text import clip

_MOST_HOPS = 12


def who(route: Route) -> str:
    return route.entrance.principal.name or f"the members of {route.hops[0].name}"


def line(route: Route, directory: Directory) -> str:
    hops = [hop_in_words(hop, directory) for hop in route.hops]
    if len(hops) > _MOST_HOPS:
        hops[_MOST_HOPS // 2 : -_MOST_HOPS // 2] = [f"({len(hops) - _MOST_HOPS:,} more)"]
    named_twice = route.hops[0].type == USER or route.entrance.principal.name is None
    return " -> ".join(hops if named_twice else [clip(who(route), 300), *hops])


def hop_in_words(hop: Hop, directory: Directory) -> str:
    where = (
        f" in {directory.account(hop.account).name or hop.account}" if hop.account and hop.type != "policy" else ""
    )
    return f"{hop.type.replace('_', ' ')} {hop.name}{where}{' (on a condition)' * hop.conditional}"
