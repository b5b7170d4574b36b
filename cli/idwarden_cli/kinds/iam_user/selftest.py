"""A user with no credential and no rights."""

from functools import partial

from idwarden.kinds.iam_user import FIELDS
from idwarden.model import GLOBAL
from idwarden_cli.selftest.scratch import Scratch, Specimen

NAME, READ_CHECK = "IamUser", "iam_user_read"


def specimen(scratch: Scratch) -> Specimen:
    api = scratch.api("iam", GLOBAL)
    with scratch.creating(
        f"the IAM user {scratch.name}", partial(api.find, "DeleteUser", "NoSuchEntity", UserName=scratch.name)
    ):
        api.once("CreateUser", UserName=scratch.name)
    return Specimen({"account": scratch.account, "name": scratch.name}, "CreateUser", FIELDS.from_api({}))
