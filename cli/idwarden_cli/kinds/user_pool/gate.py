"""What a new pool has where its code says nothing."""

from idwarden.kinds.user_pool import KIND
from idwarden.kinds.user_pool.fields import FIELDS, WEB_ACL
from idwarden_cli.gate.findings import KindChecks

NAME = KIND.name
# A policy that leaves out a class of characters does not need it. A pool with no policy needs all.
_EVERY_CLASS = {name: True for name in FIELDS if name.startswith("password_policy.require_")}
CHECKS = KindChecks(defaults=FIELDS.from_api({}) | _EVERY_CLASS, set_by={WEB_ACL: "aws_wafv2_web_acl_association"})
