"""Each kind's attributes in Terraform and CloudFormation. A kind without an entry gets its values in a comment."""

from idwarden_cli.patches.edits import Patcher
from idwarden_cli.patches.kinds import cognito_client, oidc_provider, permission_set, watched

PATCHERS: dict[str, Patcher] = {
    cognito_client.NAME: cognito_client.edits,
    oidc_provider.NAME: oidc_provider.edits,
    permission_set.NAME: permission_set.edits,
    **watched.PATCHERS,
}
