"""Each kind's attributes in Terraform and CloudFormation. A kind without an entry gets its values in a comment."""

from idwarden_cli.patches.edits import Patcher
from idwarden_cli.patches.kinds import (
    cognito_client,
    directory_group,
    identity_pool,
    identity_provider,
    oidc_provider,
    permission_set,
    role_trust,
    user_pool,
)

PATCHERS: dict[str, Patcher] = {
    each.NAME: each.edits
    for each in (
        cognito_client,
        directory_group,
        identity_pool,
        identity_provider,
        oidc_provider,
        permission_set,
        role_trust,
        user_pool,
    )
}
