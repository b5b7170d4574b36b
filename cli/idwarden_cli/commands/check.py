"""`idwarden check`."""

from dataclasses import replace

from typer import Context

from idwarden.aws.calls import AwsError
from idwarden.config.documents import Document
from idwarden.engine.preview import preview
from idwarden.kinds import KINDS, kind_of
from idwarden.kinds.exchange import UnknownName
from idwarden.model import Record
from idwarden.primitives.text import count
from idwarden.store.state import State
from idwarden_cli.commands.validate import report_violations
from idwarden_cli.connection import Connection, connect
from idwarden_cli.errors import DRIFT
from idwarden_cli.files.config import ConfigFiles, as_config, read_config
from idwarden_cli.options import (
    Format,
    Output,
    Paths,
    Role,
    example,
)
from idwarden_cli.planning import identify, pinned
from idwarden_cli.record_output import exit_status, needs_attention, print_records
from idwarden_cli.terminal import note, working_through


@example("check config/ --output json")
def check(context: Context, paths: Paths, role: Role = None, output: Output = Format.TABLE) -> int:
    files = read_config(paths).usable()
    connection = connect(context)
    cloud, policies = connection.cloud(role), (*files.policies, *_stored_rules(connection, files))
    identify(cloud, files)
    resources: dict[str, list[Document]] = {}
    for document, origin in files.documents:
        if kind_of(document.resource):
            try:
                document = pinned(cloud, document, None)
            except UnknownName as error:
                files.remarks.append(origin.remark(str(error), ("spec", error.field)))
            except AwsError:
                pass  # the read that follows fails too, and is reported as this resource's error
            resources.setdefault(document.resource, []).append(document)
    files.fail_on_errors()

    def compare(documents: list[Document]) -> Record:
        config = as_config(documents)
        record = preview(cloud, KINDS[config.kind], config, policies, State()).record
        # Nothing waits here: there is no event to wait for.
        findings = (
            replace(each, details={key: value for key, value in each.details.items() if key != "waiting"})
            for each in record.findings
        )
        return replace(record, findings=tuple(findings))

    shares_quota = any(KINDS[as_config(documents).kind].parts for documents in resources.values())
    records = list(working_through("Checking", list(resources.values()), compare, parallel=not shares_quota))
    print_records(records, output, timed=False)
    broken = report_violations(files, policies, cloud)
    note(f"{count(len(records), 'resource')} checked, {sum(map(needs_attention, records))} with findings.")
    return exit_status(records) or (DRIFT if broken else 0)


def _stored_rules(connection: Connection, files: ConfigFiles) -> list[Document]:
    """With their waivers. A file takes the place of the stored document of the same name."""
    try:
        stored = connection.stored_policies()
    except AwsError as error:
        if not error.denied:
            raise
        note(f"warning: a deployment's rules were not checked, because they could not be read: {error.message}")
        return []
    in_files = {each.resource for each in files.policies}
    return [each for each in stored if each.kind in ("Rule", "Waiver") and each.resource not in in_files]
