"""Tells by its content which tool wrote a file, and hands it to that tool's reader."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from idwarden_cli.errors import Failure
from idwarden_cli.files.text import STANDARD_INPUT, BadFile, display_name, read_text
from idwarden_cli.files.trees import read_trees
from idwarden_cli.importers import pulumi, terraform, terraform_plan
from idwarden_cli.importers.cloudformation import Template
from idwarden_cli.importers.flaws import judge_flaws
from idwarden_cli.importers.registry import IMPORTERS
from idwarden_cli.importers.resources import Json, Malformed, Resource, mapping_in
from idwarden_cli.importers.stack import Stack
from idwarden_cli.importers.unread import warn_of_unread

LARGEST_MEGABYTES = 128
_EXPECTED = (
    "this is not Terraform state, `terraform show -json`, `pulumi stack export`, a CloudFormation template "
    "or the AWS CLI's description of a resource that idwarden guards"
)
_SHOW = "Import what `terraform show -json` prints"
_LOOKALIKES = {
    "encrypted_data": "this state is encrypted. Import what `tofu show -json` prints",
    "backend": "this file only says where the state is. Import what `terraform state pull` prints",
    "@level": f"this is the log of `plan -json`. Save the plan with -out. {_SHOW} of it",
    "kind": "this is idwarden's config already",
}


class Reader:
    def __init__(
        self,
        account: str | None,
        region: str | None,
        stack: Callable[[], Stack] | None,
        warn: Callable[[str], None],
    ) -> None:
        self._account, self._region, self._stack, self._warn = account, region, stack, warn
        self._resources: list[Resource] = []
        self._templates = 0

    def read(self, paths: Sequence[str]) -> list[Resource]:
        for path in dict.fromkeys(paths):
            self._read_file(path)
        if self._stack and not self._templates:
            raise Failure("--stack goes with a CloudFormation template, and none of the files is one.")
        warn_of_unread(self._resources, self._warn)
        return self._resources

    def _read_file(self, path: str) -> None:
        file = display_name(path)
        try:
            trees = read_trees(file, read_text(path, LARGEST_MEGABYTES), intrinsics=True)
        except BadFile:
            if path != STANDARD_INPUT and _is_source_or_saved_plan(Path(path)):
                raise BadFile(
                    file, None, f"only Terraform can read this file. {_SHOW} of the state or plan."
                ) from None
            raise
        if not trees:
            raise BadFile(file, None, "the file is empty.")
        for tree in trees:
            judge_flaws(tree, self._warn)
            try:
                for value in tree.value if isinstance(tree.value, list) else [tree.value]:
                    self._resources += self._recognized(file, value)
            except Malformed as error:
                raise BadFile(file, None, f"{error}.") from None

    def _recognized(self, file: str, value: Any) -> Iterable[Resource]:
        if not isinstance(value, dict):
            raise Malformed(_EXPECTED)
        if "format_version" in value and value.keys() & {"planned_values", "resource_changes"}:
            return terraform_plan.read_plan(file, value, self._warn)
        if "format_version" in value and (
            "values" in value or value.keys() <= {"format_version", "terraform_version"}
        ):
            return terraform.read_shown(file, mapping_in(value, "values"))
        if "deployment" in value or "checkpoint" in value:
            deployment = mapping_in(value, "deployment") or mapping_in(mapping_in(value, "checkpoint"), "latest")
            return pulumi.read_export(file, deployment)
        if "Resources" in value or "TemplateBody" in value:
            return self._template(file, value)
        if "service" in value and value.keys() & {"provider", "resources"}:
            return self._template(file, self._serverless(file, value.get("resources") or []))
        for importer in IMPORTERS:
            if (described := importer.read_reply(file, value)) is not None:
                return described
        for key, command in (pair for importer in IMPORTERS for pair in importer.listings.items()):
            if key in value:
                raise Malformed(f"this only names resources. Import what `{command}` prints")
        for key, cause in _LOOKALIKES.items():
            if key in value:
                raise Malformed(cause)
        if "version" in value and value.keys() & {"resources", "modules", "lineage"}:
            return terraform.read_state(file, value, self._warn)
        raise Malformed(_EXPECTED)

    def _serverless(self, file: str, given: Any) -> Json:
        """The Serverless Framework merges these fragments into its template."""
        template: Json = {"Resources": {}}
        for fragment in given if isinstance(given, list) else [given]:
            sections = fragment if isinstance(fragment, dict) else {"resources": fragment}
            for name, section in sections.items():
                if name == "extensions":
                    self._warn(f"{file}: resources.extensions is not read. Import the packaged template.")
                elif isinstance(section, dict):
                    template[name] = template.get(name, {}) | section
                elif name.lower() == "resources" and section:
                    self._warn(f"{file}: some resources come from elsewhere. Import that file too.")
        return template

    def _template(self, file: str, value: Json) -> Iterable[Resource]:
        self._templates += 1
        if self._stack and self._templates > 1:
            raise Failure("--stack goes with one template. Import each of them with its own stack.")
        body = value.get("TemplateBody", value)
        if isinstance(body, str):  # as `get-template` prints one that was written in YAML
            trees = read_trees(file, body, intrinsics=True)[:1]
            for tree in trees:
                judge_flaws(tree, self._warn)
            body = trees[0].value if trees else None
        if not isinstance(body, dict):
            raise Malformed("TemplateBody is not a template")
        stack = self._stack() if self._stack else None
        return Template(file, body, stack, self._account, self._region).resources(self._warn)


def _is_source_or_saved_plan(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            return path.suffix in (".tf", ".tofu") or stream.read(4) == b"PK\x03\x04"
    except OSError:
        return False
