"""The settings of a user pool that are one attribute each."""

from idwarden.kinds.user_pool import KIND
from idwarden.kinds.user_pool.fields import FIELDS
from idwarden_cli.kinds.user_pool.importer import POOL
from idwarden_cli.patches.tables import TablePatcher, same_names

NAME = KIND.name
_TERRAFORM = {
    **same_names("mfa_configuration", "auto_verified_attributes", "deletion_protection"),
    **same_names(*(name for name in FIELDS if name.startswith("password_policy."))),
    "allow_admin_create_user_only": "admin_create_user_config.allow_admin_create_user_only",
    "allowed_first_auth_factors": "sign_in_policy.allowed_first_auth_factors",
    "advanced_security_mode": "user_pool_add_ons.advanced_security_mode",
    "custom_auth_mode": "user_pool_add_ons.advanced_security_additional_flows.custom_auth_mode",
    "attributes_require_verification_before_update": (
        "user_attribute_update_settings.attributes_require_verification_before_update"
    ),
}
edits = TablePatcher(POOL, FIELDS, _TERRAFORM)
