"""Durations as people write them. Equal durations have one spelling, so they compare as text."""

import re

from idwarden.primitives.clock import DAY, HOUR, MINUTE

UNITS = {"seconds": 1, "minutes": MINUTE, "hours": HOUR, "days": DAY}
_SPELLINGS = {
    "seconds": "s sec secs second seconds",
    "minutes": "m min mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "d day days",
}
_SIZES = {word: UNITS[unit] for unit, words in _SPELLINGS.items() for word in words.split()}
_TERM = r"([0-9]{1,12})\s*([a-z]+)"
_ISO = r"p(?:([0-9]{1,12})d)?(?:t(?:([0-9]{1,12})h)?(?:([0-9]{1,12})m)?(?:([0-9]{1,12})(?:\.0+)?s)?)?"


def parse_duration(text: str) -> int:
    """Seconds in `90s`, `1h30m`, `24 hours` or `PT2H`."""
    written = text.strip().lower()
    if (match := re.fullmatch(_ISO, written)) and any(match.groups()):
        return sum(
            int(count or 0) * size for count, size in zip(match.groups(), (DAY, HOUR, MINUTE, 1), strict=True)
        )
    if re.fullmatch(rf"(?:{_TERM}\s*){{1,4}}", written):
        terms = re.findall(_TERM, written)
        if all(unit in _SIZES for _, unit in terms):
            return sum(int(count) * _SIZES[unit] for count, unit in terms)
    raise ValueError(f"{text[:40]!r} is not a duration. Write a whole number and a unit: 90s, 15m, 24h or 30d.")


def format_duration(seconds: int) -> str:
    # One day reads as 24h, which is how lifetimes are usually declared.
    if seconds > DAY and seconds % DAY == 0:
        return f"{seconds // DAY}d"
    for suffix, size in (("h", HOUR), ("m", MINUTE)):
        if seconds and seconds % size == 0:
            return f"{seconds // size}{suffix}"
    return f"{seconds}s"


def iso_duration(seconds: int) -> str:
    hours, rest = divmod(seconds, HOUR)
    terms = zip((hours, *divmod(rest, MINUTE)), "HMS", strict=True)
    return "PT" + ("".join(f"{count}{unit}" for count, unit in terms if count) or "0S")


def compare_lengths(before: int, after: int) -> str:
    """`24 times longer`, or `shorter` where the ratio would say little."""
    longer, shorter = max(before, after), min(before, after)
    direction = "longer" if after > before else "shorter"
    if not shorter or longer < 2 * shorter:
        return direction
    return f"{'about ' if longer % shorter else ''}{round(longer / shorter):,} times {direction}"


def spell_duration(seconds: float) -> str:
    """For a sentence: `4 min 10 s`."""
    hours, rest = divmod(round(seconds), HOUR)
    terms = zip((hours, *divmod(rest, MINUTE)), ("h", "min", "s"), strict=True)
    return " ".join(f"{number} {unit}" for number, unit in terms if number) or "under a second"
