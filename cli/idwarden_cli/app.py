"""The list of commands. Each lives in `commands/` with its options, and is imported only when it is needed."""

from functools import cached_property
from importlib import import_module
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand, TyperGroup

# By name: the function in `commands/`, and what `--help` says of it.
_COMMANDS = {
    "demo": ("demo.demo", "Play three incidents through the real handlers, without AWS."),
    "sandbox": ("sandbox.sandbox", "Run a local AWS organization with idwarden deployed in it."),
    "validate": ("validate.validate", "Check syntax, AWS's constraints and your rules, offline."),
    "check": ("check.check", "Compare files with live AWS. Needs no deployment."),
    "plan": ("apply.plan", "Show what apply would store, and the live writes that would follow."),
    "apply": ("apply.apply", "Store the desired config, and reconcile what it changes."),
    "capture": ("capture.capture", "Print live resources as config."),
    "import": ("importing.import_files", "Print config from Terraform, Pulumi, CloudFormation or the AWS CLI."),
    "export": ("export.export", "Print the stored desired config, with adopted values written in."),
    "history": ("export.history", "List every version of a desired config."),
    "forget": ("operate.forget", "Stop managing a resource. It is not changed."),
    "status": ("status.status", "Show each resource's latest state."),
    "show": ("show.show", "Show desired and live side by side, with a timeline."),
    "audit": ("audit.audit", "List audit records, newest first."),
    "accept": ("orders.accept", "Change the desired config to match what is live."),
    "restore": ("orders.restore", "Change the live resource to match the desired config, once."),
    "rebind": ("rebind.rebind", "Hand an owner's OIDC audience claims to another role."),
    "exempt": ("operate.exempt", "Hold off restores of one resource for a while."),
    "pause": ("operate.pause", "Hold off all restores. Alerts go on."),
    "resume": ("operate.resume", "Show what would be restored, then end a pause."),
    "sweep": ("sweep.sweep", "Reconcile everything now."),
    "explain": ("explain.explain", "Give the cause and fix of an Identity Center failure, offline."),
    "event": ("event.event", "Show what idwarden reads from saved events, offline."),
    "doctor": ("doctor.doctor", "Check that every account and region is covered."),
    "report": ("report.report", "Write one self-contained HTML page for a period."),
    "replay": ("operate.replay", "Send dead letters round again."),
    "schema": ("schema.schema", "Print the JSON Schema of the config, or of records and alerts."),
}
_ALERTS = {"test": ("operate.test_alert", "Send a sample alert down every channel.")}


class _Deferred(TyperCommand):
    """Stands in the list for a command, so that `idwarden --help` imports none of them."""

    def __init__(self, name: str, function: str, summary: str) -> None:
        super().__init__(name, help=summary, rich_markup_mode=None)
        self._function = function
        del self.params  # so that the property below answers

    @cached_property
    def _loaded(self) -> Any:
        from idwarden_cli.options import EXAMPLES

        module, _, name = self._function.partition(".")
        function = getattr(import_module(f"idwarden_cli.commands.{module}"), name)
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(self.name, help=self.help, epilog=EXAMPLES[function])(function)
        return typer.main.get_command(alone)

    @cached_property
    def params(self) -> list[Any]:  # type: ignore[override]
        return [*self._loaded.params]

    def make_context(self, *arguments: Any, **options: Any) -> Any:
        return self._loaded.make_context(*arguments, **options)


def _group_of(commands: dict[str, tuple[str, str]]) -> type[TyperGroup]:
    class Group(TyperGroup):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self.commands = {**{name: _Deferred(name, *each) for name, each in commands.items()}, **self.commands}

    return Group


app = typer.Typer(
    cls=_group_of(_COMMANDS),
    help="A guardrail for the identity configuration of an AWS organization.",
    epilog="Example: idwarden demo\n\n"
    "Exit status: 0 fine, 1 error or bad usage, 2 drift, violations or pending changes.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(
    typer.Typer(cls=_group_of(_ALERTS), epilog="Example: idwarden alerts test", rich_markup_mode=None),
    name="alerts",
    help="Test the alert channels.",
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"idwarden {version('idwarden')}")
        raise typer.Exit


@app.callback()
def _options(
    profile: Annotated[str | None, Option(metavar="NAME", help="The AWS profile to use.")] = None,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
