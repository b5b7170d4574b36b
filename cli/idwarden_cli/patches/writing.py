"""Edits as HCL or YAML. Text from AWS or users only ever stands in a quoted string or a one-line comment."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from idwarden.model.values import digest
from idwarden.primitives.text import printable
from idwarden_cli.patches.edits import Block, Code, Edit, Policy, Tool

_NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
_ADDRESS = re.compile(rf"(?:module\..*\.)?((?:aws|awscc)_[a-z0-9_]+)\.({_NAME})(?:\[.*\])?")
_KEY = r'\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\]'
_NOT_TEXT = "[0-9].*|y|n|yes|no|on|off|true|false|null"  # to YAML 1.1, which CloudFormation reads
_INDENT = "  "


def comment(text: str) -> str:
    """Tools that render a file before it is parsed also look inside comments."""
    return f"# {printable(text)}".replace("${", "$ {").replace("{{", "{ {").replace("%{", "% {")


def tool_of(address: str) -> Tool:
    return Tool.TERRAFORM if "." in address else Tool.CLOUDFORMATION


def written(edits: Iterable[Edit], tool: Tool, resource: str, address: str | None) -> Iterator[str]:
    """CloudFormation's lines belong under `Resources`."""
    for edit in edits:
        notes = [comment(edit.note)] if edit.note else []
        if edit.type is None:
            yield from notes
        elif tool is Tool.CLOUDFORMATION and "{{resolve:" in str(edit.attributes):
            yield comment(f"{edit.type} is left out: CloudFormation would take one of its values for a reference.")
        else:
            lines = [
                *(_hcl_resource if tool is Tool.TERRAFORM else _yaml_resource)(
                    edit, address if edit.main else None, _new_name(edit, resource)
                )
            ]
            yield from notes
            if edit.remove:
                yield from map(comment, ["Remove the resource that has these values:", *lines])
            elif edit.main and tool is Tool.TERRAFORM and (advice := _inputs_of(address or "")):
                yield from map(comment, [advice, *lines[1:-1]])
            else:
                yield from lines


def _inputs_of(address: str) -> str | None:
    """For a block that other instances may share, and that so must not be changed itself."""
    if call := re.match(rf"module\.{_NAME}(?:{_KEY})?", address):
        what = f"the input of {call[0]}"
    elif key := re.search(rf"{_KEY}$", address):
        what = f"the entry {key[0]} of the for_each or count"
    else:
        return None
    return f"Other instances may share the block of {address}, so leave it. Change {what} that gives this value:"


def quoted(text: str) -> str:
    """In double quotes, with the escapes that HCL and YAML share."""

    def escaped(character: str) -> str:
        if character in '"\\':
            return f"\\{character}"
        point = 0xFFFD if "\ud800" <= character <= "\udfff" else ord(character)
        return character if character.isprintable() else f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"

    return f'"{"".join(map(escaped, text))}"'


def hcl_text(text: str) -> str:
    """`$${` stands for `${`. After another sign HCL would misread that, so there the signs are spelled in hex."""

    def inert(match: re.Match[str]) -> str:
        signs = match[1]
        return f"{signs * 2}{{" if len(signs) == 1 else "".join(f"\\u{ord(each):04x}" for each in signs) + "{"

    return re.sub(r"(?<![$%])([$%]++)\{", inert, quoted(text))


def _new_name(edit: Edit, resource: str) -> str:
    """Differs for each resource, so that all patches can stand in one file."""
    return f"kept{digest([resource, '' if edit.main else str(edit.attributes)], 8)}"


def _hcl_resource(edit: Edit, address: str | None, new_name: str) -> Iterator[str]:
    match = _ADDRESS.fullmatch(address or "")
    if match and match[1].startswith("awscc_"):
        yield comment("These are the aws provider's names. The awscc provider has CloudFormation's, in snake case.")
    type = match[1] if match and not match[1].startswith("awscc_") else edit.type
    yield f'resource "{type}" "{match[2] if match else new_name}" {{'
    yield from _indented(_hcl_body(edit.attributes))
    yield "}"


def _hcl_body(attributes: dict[str, Any]) -> Iterator[str]:
    for name, value in attributes.items():
        blocks = value if isinstance(value, list) and value and isinstance(value[0], Block) else [value]
        if isinstance(blocks[0], Block):
            for each in blocks:
                yield from (f"{name} {{", *_indented(_hcl_body(each)), "}")
        else:
            first, *rest = _hcl_value(value)
            yield from (f"{name} = {first}", *rest)


def _hcl_value(value: Any) -> list[str]:
    if isinstance(value, Policy):
        first, *middle, last = _hcl_value(dict(value))
        return [f"jsonencode({first}", *middle, f"{last})"]
    if isinstance(value, dict) and value:
        pairs = ((hcl_text(key), _hcl_value(each)) for key, each in value.items())
        return ["{", *_indented(line for key, (first, *rest) in pairs for line in (f"{key} = {first}", *rest)), "}"]
    if isinstance(value, list) and value:
        items = [*map(_hcl_value, value)]
        if all(len(each) == 1 for each in items) and len(line := f"[{', '.join(each[0] for each in items)}]") < 100:
            return [line]
        return ["[", *_indented(line for *most, last in items for line in (*most, f"{last},")), "]"]
    return [hcl_text(value) if isinstance(value, str) else _plain(value)]


def _yaml_resource(edit: Edit, address: str | None, new_name: str) -> Iterator[str]:
    name = address if address and re.fullmatch("[A-Za-z0-9]+", address) else new_name.capitalize()
    yield f"{quoted(name) if re.fullmatch(_NOT_TEXT, name, re.IGNORECASE) else name}:"
    yield from _indented([f"Type: {edit.type}", "Properties:", *_indented(_yaml(edit.attributes))])


def _yaml(value: dict[str, Any] | list[Any], *, own_keys: bool = True) -> Iterator[str]:
    for key, each in value.items() if isinstance(value, dict) else ((None, item) for item in value):
        lead = "-" if key is None else f"{key if own_keys else quoted(key)}:"
        if each is None:
            yield f'{lead} {{Ref: "AWS::NoValue"}}' if own_keys else f"{lead} null"
        elif not (isinstance(each, dict | list) and each):
            yield f"{lead} {quoted(each) if isinstance(each, str) else _plain(each)}"
        else:
            first, *rest = _yaml(each, own_keys=own_keys and isinstance(each, Block | list))
            yield from (f"- {first}", *_indented(rest)) if key is None else (lead, *_indented([first, *rest]))


def _plain(value: Any) -> str:
    return value.text if isinstance(value, Code) else json.dumps(value)


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"{_INDENT}{line}" for line in lines)
