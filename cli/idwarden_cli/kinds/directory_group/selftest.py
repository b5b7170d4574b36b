"""An empty group."""

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import NOT_FOUND, find_principal, required_instance
from idwarden.model import Place
from idwarden_cli.selftest.scratch import Scratch, Specimen


def specimen(cloud: Cloud, scratch: Scratch) -> Specimen:
    account, region = scratch.runtime.settings.identity_center
    instance = required_instance(cloud, Place(account, region, ""))

    def remove() -> None:
        if found := find_principal(instance, "GROUP", scratch.name):
            instance.directory.find("DeleteGroup", NOT_FOUND, IdentityStoreId=instance.store, GroupId=found[6:])

    with scratch.creating(f"the group {scratch.name}", remove):
        made = instance.directory.once("CreateGroup", IdentityStoreId=instance.store, DisplayName=scratch.name)
    return Specimen({"account": account, "region": region, "group_id": made["GroupId"]}, "", {"members": []})
