"""Prints idwarden's table of the AWS managed policies that give a power, judged from moto's copy of them."""

import json

from moto.iam.aws_managed_policies import aws_managed_policies_data

from idwarden.aws.powers import powers_of


def table():
    """Only AWS can attach a service-linked role's policy."""
    policies = json.loads(aws_managed_policies_data)
    attachable = {name: each for name, each in policies.items() if each["Path"] != "/aws-service-role/"}
    judged = {name.lower(): powers_of(each["Document"]) for name, each in attachable.items()}
    return {name: powers for name, powers in sorted(judged.items()) if powers}


if __name__ == "__main__":
    print('"""The powers of AWS\'s managed policies, by name in lower case. `make generate` writes this file."""')
    print(f"POWERS: dict[str, tuple[str, ...]] = {table()}")
