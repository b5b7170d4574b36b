"""A provider's resource owns the whole list of audiences, so its stack can drop other teams'."""

from collections.abc import Iterator

from idwarden.aws.calls import Reply
from idwarden.aws.issuers import issuer_of
from idwarden.config.documents import NOT_YET_KNOWN
from idwarden.kinds.oidc_provider import trust
from idwarden.kinds.oidc_provider.identity import AUDIENCES
from idwarden.kinds.oidc_provider.identity import NAME as NAME
from idwarden.kinds.oidc_provider.owners import other_owners
from idwarden.kinds.oidc_provider.reading import is_expected, undeclared_provider
from idwarden.model import Finding, Severity, path_of
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series
from idwarden_cli.gate.findings import Forecast, KindChecks
from idwarden_cli.importers.resources import place_in
from idwarden_cli.kinds.oidc_provider.importer import PARAMETER, PROVIDER
from idwarden_cli.kinds.oidc_provider.patch import IGNORE_AUDIENCES
from idwarden_cli.patches.edits import Edit, Tool
from idwarden_cli.patches.writing import written


def _dropped(forecast: Forecast) -> Iterator[Finding]:
    if not (forecast.known and forecast.changes):
        return
    config = forecast.known.config
    edit = Edit(PROVIDER.terraform[0], IGNORE_AUDIENCES, main=True)
    patch = "\n".join(written([edit], Tool.TERRAFORM, config.resource, forecast.address))
    verb = "may" if AUDIENCES in forecast.unknown else "would"
    for audience, owners in other_owners(config.documents, forecast.known.state.read.memory).items():
        if audience in forecast.live.get(AUDIENCES, ()) and (
            audience not in forecast.after.get(AUDIENCES, ()) or AUDIENCES in forecast.unknown
        ):
            yield Finding(
                "removes_claimed_audience",
                Severity.HIGH,
                f"This {verb} remove the audience {audience}, which is claimed by {series(owners)}. "
                "Their workloads could no longer assume roles.",
                AUDIENCES,
                live=audience,
                fix=(
                    "Leave the list alone with ignore_changes, and claim this stack's own audiences as the "
                    "others do."
                )
                if forecast.after
                else "Keep the provider until every claim on it has been released.",
                details={"by": series(owners), "why": "claimed", "owners": owners}
                | ({"patch": patch} if forecast.after else {}),
            )


def _undeclared(resource: str, forecast: Forecast) -> Iterator[Finding]:
    if not (url := path_of(resource)) or NOT_YET_KNOWN in url:
        yield Finding("not_checked", Severity.INFO, "Its URL is known only after apply, as a new cluster's is.")
    elif not is_expected(forecast.cloud, url):
        fix = "Apply a document for it, or a rule with check: oidc_issuer that lists it."
        yield replace(undeclared_provider(resource, forecast.after.get(AUDIENCES, [])), fix=fix)


def open_to_other_tenants(role: Reply, provider_arn: str) -> Iterator[Finding]:
    if url := issuer_of(provider_arn):
        yield from trust.too_wide(tuple(trust.trusts([role], place_in(provider_arn)[0] or "", url)), url)


# With the claims in sight, the importer would take their audiences out of the provider's list.
CHECKS = KindChecks(
    _dropped,
    lambda resources, statuses: [each for each in resources if each.type is not PARAMETER],
    undeclared=_undeclared,
)
