"""The list of commands. Each lives in `commands/` with its options, and is imported only when it is needed."""

from functools import cached_property
from importlib import import_module
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand, TyperGroup

# By task and name: the function in `commands/`, and what `--help` says of it.
_TASKS = {
    "Try it": {
        "demo": ("demo.demo", "Play four incidents through the real handlers, without AWS."),
        "sandbox": ("sandbox.sandbox", "Run a local AWS organization with idwarden deployed in it."),
        "backtest": ("backtest.backtest", "See in your CloudTrail logs who changes identity config, offline."),
        "selftest": ("selftest.selftest", "Check on a scratch account what idwarden assumes of AWS."),
    },
    "Write config": {
        "capture": ("capture.capture", "Print live resources as config."),
        "import": ("importing.import_files", "Print config from Terraform, Pulumi, CloudFormation or the AWS CLI."),
        "export": ("export.export", "Print the stored desired config, with adopted values written in."),
        "schema": ("schema.schema", "Print the JSON Schema of the config, or of records and alerts."),
    },
    "Test and store config": {
        "validate": ("validate.validate", "Check syntax, AWS's constraints and your rules, offline."),
        "check": ("check.check", "Compare files with live AWS. Needs no deployment."),
        "plan": ("apply.plan", "Show what apply would store, and the live writes that would follow."),
        "apply": ("apply.apply", "Store the desired config, and reconcile what it changes."),
        "forget": ("operate.forget", "Stop managing a resource. It is not changed."),
        "history": ("export.history", "List every version of a desired config."),
    },
    "See what is going on": {
        "status": ("status.status", "Show each resource's latest state."),
        "show": ("show.show", "Show desired and live side by side, with a timeline."),
        "access": ("access.access", "List who can get into which account, now or at a past time."),
        "audit": ("audit.audit", "List audit records, newest first."),
        "report": ("report.report", "Write one self-contained HTML page for a period."),
        "doctor": ("doctor.doctor", "Check that every account and region is covered."),
    },
    "Respond to an incident": {
        "accept": ("orders.accept", "Change the desired config to match what is live."),
        "restore": ("orders.restore", "Change the live resource to match the desired config, once."),
        "undo": ("undo.undo", "Take back one actor's changes, or one incident, with your own credentials."),
        "distrust": ("distrust.distrust", "Stop believing a role from some time on, and judge its changes again."),
        "exempt": ("operate.exempt", "Hold off restores of one resource for a while."),
        "rebind": ("rebind.rebind", "Hand an owner's OIDC audience claims to another role."),
    },
    "Stop it before it happens": {
        "gate": ("gate.gate", "Fail a Terraform plan that would undo a fix or break a rule."),
        "prevent": (
            "prevent.prevent",
            "Print organization policies that deny outsiders' calls, and rehearse them.",
        ),
        "patch": ("patch.patch", "Print the change to your code for each held or accepted value."),
    },
    "Steer the loop": {
        "pause": ("operate.pause", "Hold off all restores. Alerts go on."),
        "resume": ("operate.resume", "Show what would be restored, then end a pause."),
        "sweep": ("sweep.sweep", "Reconcile everything now."),
        "replay": ("operate.replay", "Send dead letters round again."),
    },
    "Understand a message, offline": {
        "explain": ("explain.explain", "Give the cause and fix of an Identity Center failure, offline."),
        "event": ("event.event", "Show what idwarden reads from saved events, offline."),
    },
}
_COMMANDS = {name: each for commands in _TASKS.values() for name, each in commands.items()}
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

        def format_commands(self, context: Any, formatter: Any) -> None:
            tasks = {task: [name for name in names if name in commands] for task, names in _TASKS.items()}
            rest = [name for name in self.commands if name not in _COMMANDS]
            tasks["Steer the loop" if commands is _COMMANDS else "Commands"] = [*tasks["Steer the loop"], *rest]
            for task, names in tasks.items():
                if names:
                    with formatter.section(task):
                        formatter.write_dl([(name.ljust(8), self.commands[name].help or "") for name in names])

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
        from idwarden.deployment.version import VERSION

        print(f"idwarden {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    profile: Annotated[str | None, Option(metavar="NAME", help="The AWS profile to use.")] = None,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
