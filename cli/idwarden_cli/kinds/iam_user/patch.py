"""All but a user's boundary are resources of their own, and are given in a comment."""

from idwarden.kinds.iam.policies import BOUNDARY
from idwarden.kinds.iam_user import FIELDS, KIND
from idwarden_cli.kinds.iam_user.importer import USER
from idwarden_cli.patches.tables import TablePatcher, same_names

NAME = KIND.name
edits = TablePatcher(USER, FIELDS, same_names(BOUNDARY))
