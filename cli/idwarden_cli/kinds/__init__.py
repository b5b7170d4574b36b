"""All that the CLI knows of one kind is in that kind's folder, with one optional module for each command.

`importer` has `IMPORTER`, `gate` has `CHECKS`, `patch` has `edits`, and `selftest` has that kind's checks.
`undo` and `prevent` have what those commands need of one kind alone.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

# The first importer that recognizes a reply of the AWS CLI reads it.
_FOLDERS = (
    "cognito_client",
    "permission_set",
    "oidc_provider",
    "user_pool",
    "identity_provider",
    "identity_pool",
    "saml_provider",
    "role_trust",
    "directory_group",
    "identity_center_instance",
    "iam_user",
)


def modules(name: str) -> list[ModuleType]:
    """Of the kinds that have one of that name. No command loads another's."""
    paths = (f"{__name__}.{folder}.{name}" for folder in _FOLDERS)
    return [import_module(path) for path in paths if find_spec(path)]
