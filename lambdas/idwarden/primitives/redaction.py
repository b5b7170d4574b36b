"""Takes credentials out of URLs, wherever those appear. Every value from AWS or from a file passes through here."""

import re
from collections.abc import Collection
from typing import Any, TypeVar
from urllib.parse import unquote

T = TypeVar("T")

_MARK = "REDACTED"
_URL = re.compile(r"://[^\s\"<>]+")
_USER = re.compile(r"^://[^/?#\\]+@")
_PARAMETER = re.compile(rf"(?<=[?&#;])([\w.%-]{{1,64}})=(?!{_MARK})([^&#;\\]+)")
_WEBHOOK = re.compile(r"^(://(?:hooks\.|[^?#]{0,300}?/webhook)[^?#]{0,300}?/)[\w-]{24,}(?=[/?#]|$)")
_SECRET_NAME = re.compile(
    r"(auth|authorization|credentials?|jwt|key|passphrase|passwd|password|pwd|secret|session|sessionid|signature|ticket"
    r"|token|(access|pass)_?code)$"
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


def has_redaction(value: Any, genuine: Collection[str] = ()) -> bool:
    """The `genuine` texts are as AWS has them, whatever they look like."""
    if isinstance(value, dict):
        return has_redaction([*value, *value.values()], genuine)
    if isinstance(value, list):
        return any(has_redaction(each, genuine) for each in value)
    return isinstance(value, str) and value not in genuine and (f"={_MARK}" in value or f"/{_MARK}" in value)


def _in_text(text: str, depth: int) -> str:
    def parameter(found: re.Match[str]) -> str:
        return f"{found[1]}={_MARK}" if _is_secret(found[1], unquote(found[2]), depth) else found[0]

    def url(found: re.Match[str]) -> str:
        return _PARAMETER.sub(parameter, _WEBHOOK.sub(rf"\1{_MARK}", _USER.sub(f"://{_MARK}@", found[0])))

    return _URL.sub(url, text)


def _is_secret(name: str, value: str, depth: int) -> bool:
    looks_random = not name.lower().endswith("id") and any(not each.isalpha() for each in _LONG_WORD.findall(value))
    if looks_random or _SECRET_NAME.search(unquote(name)):
        return True
    inner = value if "://" in value else f"://{value}"
    return ("://" in value or "?" in value) and (not depth or _in_text(inner, depth - 1) != inner)
