"""Tells the variables of tools that rewrite a template before CloudFormation sees it."""

import re
from typing import Any

# IAM's policy variables and Identity Center's `${path:…}` have the same form, and are real values.
_NAMED = re.compile(
    r"\$\{\s*(?:(?:self|sls|opt|env|param|git|terraform|vault|doppler|cf[\w.()-]*):|ssm[\w.()-]*:(?!resourceTag/)"
    r"|aws:(?:accountId|region)\b|s3:[\w.-]+/|\w+\()"  # the Serverless Framework
    r"|\{\{[^{}]*\}\}|\{%|<%"  # Jinja, Handlebars, ERB
    r"|#\{[\w:.]+\}|\$\([\w.]+\)"  # Octopus, Azure Pipelines
)
_PLAIN = re.compile(r"\$\{\s*[A-Za-z_](?:[\w. /-]|::)*\}")  # envsubst, Terraform's templatefile, stacker


def has_variable(value: Any, *, has_literals: bool) -> bool:
    """With `has_literals`, `Fn::Sub` was told to leave some `${…}` as it is."""
    if isinstance(value, str):
        return bool(_NAMED.search(value) or (not has_literals and _PLAIN.search(value)))
    children = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(has_variable(each, has_literals=has_literals) for each in children)
