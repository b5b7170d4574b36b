"""A role's trust policy is printed whole, with one statement for each way in."""

from idwarden.kinds.iam.policies import BOUNDARY
from idwarden.kinds.role_trust import FIELDS, KIND
from idwarden.kinds.role_trust.statements import TRUST
from idwarden_cli.kinds.role_trust.importer import ROLE
from idwarden_cli.patches.tables import TablePatcher

NAME = KIND.name
edits = TablePatcher(ROLE, FIELDS, {TRUST: "assume_role_policy", BOUNDARY: BOUNDARY}, policies=(TRUST,))
