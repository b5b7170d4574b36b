"""Writes the samples that hold later versions to the two promises: python -m tests.release.snapshots

The list of names only ever grows. A stored sample is written once for each format, and never again.
"""

import dataclasses
from pathlib import Path

import typer

from idwarden.model import Outcome
from idwarden.policy.parsing import config_schema
from idwarden.primitives.codec import encode
from idwarden.store.table import FORMAT
from idwarden_cli.app import app
from idwarden_cli.commands.schema import record_schema
from idwarden_cli.sandbox import wire
from idwarden_cli.sandbox.functions import Crash
from tests.lab import DAY_LONG, DEPLOYERS, OAUTH, VIEW_ONLY, WEB, Lab

HERE = Path(__file__).parent


def _commands(command, path):
    for parameter in command.params:
        yield from (f"{path} {option}" for option in parameter.opts if option.startswith("-"))
    for name, child in getattr(command, "commands", {}).items():
        yield f"{path} {name}"
        yield from _commands(child, f"{path} {name}")


def _keys(schema, path):
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    for name, child in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _keys(child, f"{path}.{name}")
    for child in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _keys(child, path)


def public_names():
    import idwarden_cdk

    return {
        *_commands(typer.main.get_command(app), "idwarden"),
        *(key for name, schema in config_schema()["$defs"].items() for key in _keys(schema, name)),
        *_keys(record_schema(), "record"),
        *(f"record.outcome = {outcome}" for outcome in Outcome),
        *(f"idwarden_cdk.{name}" for name in idwarden_cdk.__all__),
        *(
            f"{cls.__name__}({field.name}=)"
            for cls in (idwarden_cdk.IdwardenSettings, idwarden_cdk.Subscriber)
            for field in dataclasses.fields(cls)
        ),
    }


def what_users_see(lab):
    commands = (["export"], ["audit"], ["status"], ["history", "web"])
    return {command[0]: lab.cli(*command, "--output", "json").json for command in commands}


def stored_sample():
    """A deployment in the middle of everything, with synthetic data."""
    lab = Lab()
    lab.apply({"kind": "Waiver", "name": "trial", "codes": ["implicit_grant"], "reason": "A trial"})
    client = lab.client(**DAY_LONG, **OAUTH).manage(
        settings={"trusted_deployers": DEPLOYERS}, access_token_validity="24h", auth_session_validity="3m"
    )
    client.save("deploy-web", AccessTokenValidity=2)
    found, provider = lab.permission_set(), lab.provider().manage()
    found.assign(lab.principal("Group", "operators"), WEB)
    found.manage("alert", managed_policies=[VIEW_ONLY], assignments=[{"group": "operators", "accounts": [WEB]}])
    found.attach("absent")
    found.provision()
    provider.claim("web", "web")
    client.save(
        AuthSessionValidity=9, CallbackURLs=[f"https://example.com/{number}/{'x' * 400}" for number in range(90)]
    )
    lab.cli("exempt", client.id, "--for", "1h", "--reason", "A test")
    lab.sweep()
    lab.functions.tick()
    lab.run(60)
    lab.fail("AddClientIDToOpenIDConnectProvider", Crash())
    provider.remove("web")
    lab.run(60)
    tables = {name: list(table.items.values()) for name, table in lab.dynamodb.tables.items()}
    return {
        "time": lab.clock.now(),
        "settings": encode(lab.settings),
        "tables": tables,
        "seen": what_users_see(lab),
    }


if __name__ == "__main__":
    names, sample = HERE / "interface.txt", HERE / f"format-{FORMAT}.json"
    earlier = set(names.read_text().splitlines()) if names.exists() else set()
    names.write_text("\n".join(sorted(earlier | public_names())) + "\n")
    if not sample.exists():
        sample.write_bytes(wire.write_json(stored_sample()) + b"\n")
