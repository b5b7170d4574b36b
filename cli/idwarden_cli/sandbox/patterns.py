"""EventBridge's pattern matching, as far as the synthesized rules use it."""

from typing import Any


def matches(pattern: dict[str, Any], event: Any) -> bool:
    if isinstance(event, list):
        return any(matches(pattern, each) for each in event)
    return isinstance(event, dict) and all(_field_matches(key, wanted, event) for key, wanted in pattern.items())


def _field_matches(key: str, wanted: Any, event: dict[str, Any]) -> bool:
    if key == "$or":
        return any(matches(option, event) for option in wanted)
    if key not in event:
        return False
    if isinstance(wanted, dict):
        return matches(wanted, event[key])
    values = event[key] if isinstance(event[key], list) else [event[key]]
    return any(_value_matches(option, value) for option in wanted for value in values)


def _value_matches(option: Any, value: Any) -> bool:
    if not isinstance(option, dict):
        return bool(option == value)
    match option:
        case {"prefix": str(prefix)}:
            return isinstance(value, str) and value.startswith(prefix)
        case {"prefix": {"equals-ignore-case": str(prefix)}}:
            return isinstance(value, str) and value.lower().startswith(prefix.lower())
        case {"equals-ignore-case": str(text)}:
            return isinstance(value, str) and value.lower() == text.lower()
    raise NotImplementedError(f"The sandbox does not know the pattern {option}.")
