"""Takes credentials out of URLs, wherever those appear. Every value from AWS or from a file passes through here."""

import re
from typing import Any, TypeVar
from urllib.parse import unquote

T = TypeVar("T")

_MARK = "REDACTED"
_URL = re.compile(r"://[^\s\"<>]+")
_USER = re.compile(r"^://[^/?#\\]+@")
_PARAMETER = re.compile(rf"(?<=[?&#;])([\w.%-]{{1,64}})=(?!{_MARK})([^&#\\]+)")
_SECRET_NAME = re.compile(
    r"(auth|authorization|credentials?|jwt|key|passwd|password|pwd|secret|session|sessionid|signature|ticket|token)$"
    r"|(^|[_.-])(code|pass|sas|sig)$",
    re.IGNORECASE,
)
_LONG_WORD = re.compile(r"[A-Za-z0-9]{24,}")
_DEEPEST = 3  # URLs inside the parameters of URLs


def redacted(value: T) -> T:
    """Texts, and those inside lists and mappings."""
    result: Any = value
    if isinstance(value, str):
        result = _in_text(value, _DEEPEST) if "://" in value else value
    elif isinstance(value, list):
        result = [redacted(each) for each in value]
    elif isinstance(value, dict):
        result = {redacted(key): redacted(each) for key, each in value.items()}
    return result  # type: ignore[no-any-return]


def has_redaction(value: Any) -> bool:
    text = str(value)
    return f"={_MARK}" in text or f"://{_MARK}@" in text


def _in_text(text: str, depth: int) -> str:
    def parameter(found: re.Match[str]) -> str:
        return f"{found[1]}={_MARK}" if _is_secret(found[1], unquote(found[2]), depth) else found[0]

    return _URL.sub(lambda url: _PARAMETER.sub(parameter, _USER.sub(f"://{_MARK}@", url[0])), text)


def _is_secret(name: str, value: str, depth: int) -> bool:
    if _SECRET_NAME.search(unquote(name)) or any(not word.isalpha() for word in _LONG_WORD.findall(value)):
        return True
    return "://" in value and (not depth or _in_text(value, depth - 1) != value)
