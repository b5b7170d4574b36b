"""From the session name or source identity of a pipeline's call to the URL of its run."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from idwarden.config.documents import Body
from idwarden.config.shapes import At, Shape, listing, mapping, text
from idwarden.model import Actor

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_MOST_PLACEHOLDERS, _LONGEST_NAME = 4, 64  # which keep a match quick. STS takes no longer name
_SOURCES = ("session_name", "source_identity")
_PATTERN = text(r"([\w+=,.@-]|\{[a-z_]+\})+", "a pattern of name characters and {placeholders}", 128)
_URL = text(
    r"https://[A-Za-z0-9.-]+(:[0-9]+)?/([\w/.~%?#&=+:@-]|\{[a-z_]+\})*",
    "an https URL, with {placeholders} only after the host",
    500,
)
_LINK = mapping({**dict.fromkeys(_SOURCES, _PATTERN), "url": _URL}, ("url",))


def _read(value: Any, at: At) -> Any:
    problems, link = len(at.problems), _LINK.read(value, at)
    if len(at.problems) > problems:
        return link
    patterns = [link[source] for source in _SOURCES if source in link]
    if len(patterns) != 1:
        raise ValueError("give either session_name or source_identity.")
    names = _PLACEHOLDER.findall(patterns[0])
    if len(set(names)) != len(names) or len(names) > _MOST_PLACEHOLDERS:
        raise ValueError(f"a pattern has at most {_MOST_PLACEHOLDERS} placeholders, each with a name of its own.")
    if missing := sorted({*_PLACEHOLDER.findall(link["url"])} - {*names}):
        raise ValueError(f"the URL has {{{missing[0]}}}, and the pattern does not.")
    return link


RUN_LINKS = listing(Shape(_read, _LINK.schema), 20).about("Turn a deployer's session into the URL of its run.")


def run_url(links: Iterable[Body], actor: Actor) -> str | None:
    """The caller chooses these names, so each part of one is encoded, and stays inside the configured URL."""
    session = actor.arn.rpartition("/")[2] if ":assumed-role/" in actor.arn else None
    names = dict(zip(_SOURCES, (session, actor.person), strict=True))
    for link in links:
        source = next(each for each in _SOURCES if each in link)
        if (
            (name := names[source])
            and len(name) <= _LONGEST_NAME
            and (parts := _matched(link[source], name)) is not None
        ):
            return str(link["url"]).format_map(
                {key: quote(each, safe="", errors="replace") for key, each in parts.items()}
            )
    return None


def _matched(pattern: str, name: str) -> dict[str, str] | None:
    """An earlier placeholder takes as much as it can. Dots alone would climb out of the URL's path."""
    pieces = _PLACEHOLDER.split(pattern)
    match = re.fullmatch(
        "".join(f"(?P<{each}>.+)" if index % 2 else re.escape(each) for index, each in enumerate(pieces)), name
    )
    return match.groupdict() if match and all(each.strip(".") for each in match.groups()) else None
