"""A user pool with AWS's defaults, where nobody can sign up."""

from idwarden_cli.selftest.scratch import Scratch, Specimen

NAME, READ_CHECK = "CognitoUserPool", "user_pool_read"


def specimen(scratch: Scratch) -> Specimen:
    expected = {
        "advanced_security_mode": "OFF",
        "allow_admin_create_user_only": True,
        "password_policy.temporary_password_validity_days": 7,
        "web_acl_arn": None,
    }
    return Specimen(scratch.regional | {"user_pool_id": scratch.user_pool}, "CreateUserPool", expected)
