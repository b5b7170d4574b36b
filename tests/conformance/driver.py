"""What the conformance suite needs in order to play with one kind. Each kind has one file in `drivers/`."""

from importlib import import_module
from pathlib import Path

from tests.lab import WEB

SECRET = "hunter2hunter2hunter2hunter2"


class Driver:
    kind: str
    account = WEB
    read: str  # the call without which the resource cannot be read
    deletable = True
    resource: str  # set by `create`

    def __init__(self, lab):
        self.lab = lab

    def create(self, by):
        """Makes one resource. If the kind has a secret, it is SECRET."""
        raise NotImplementedError

    def delete(self, by):
        raise NotImplementedError

    def document(self, captured):
        """One that manages every field that has an edit."""
        return captured

    def use_every_right(self):
        """Whatever else it takes, besides an edit and a sweep, for idwarden to need all that the kind declares."""

    # Each method named `edit_<field>` changes that field, as the role `by`. The first is the usual edit.
    @classmethod
    def fields(cls):
        return [name.removeprefix("edit_") for name in vars(cls) if name.startswith("edit_")]

    def edit(self, by, field=None):
        getattr(self, f"edit_{field or self.fields()[0]}")(by)

    def call(self, by, service, operation, region="us-east-1", **params):
        reply = self.lab.role(self.account, by)(service, operation, region, **params)
        self.lab.clock.sleep(2)
        return reply


def drivers():
    files = sorted((Path(__file__).parent / "drivers").glob("*.py"))
    return {
        each.kind: each
        for each in (import_module(f"tests.conformance.drivers.{file.stem}").DRIVER for file in files)
    }
