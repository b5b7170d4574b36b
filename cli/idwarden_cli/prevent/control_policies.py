"""The two service control policies: `identity`, and `guard`, which keeps anyone from becoming exempt from it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from idwarden.coverage.forwarding import FORWARDER_PREFIX, TAMPER_SOURCES
from idwarden.deployment.settings import MEMBER_ROLE, NAME_PREFIX, READER_ROLE, Settings
from idwarden.kinds import KINDS
from idwarden.model.actors import principal_of
from idwarden.primitives.text import series
from idwarden_cli.errors import Failure
from idwarden_cli.prevent.policies import LARGEST, SCP, Denial, OrganizationPolicy, arns_of, overlap
from idwarden_cli.prevent.trusted import Source, responders, trusted_for

# CloudTrail has events of these names, and IAM's reference has no such actions.
NO_ACTIONS = (
    "cognito-idp:SetUserPoolClientSessionConfiguration",
    "cognito-idp:SetUserPoolSessionConfiguration",
    "iam:UpdateOpenIDConnectProvider",
    "sso:DeletePermissionsPolicy",
    "sso:UpdateApplicationProfileForAWSAccountInstance",
    "sso:UpdateDirectoryAssociation",
)
_SERVICES = ("cognito-identity", "cognito-idp", "identitystore", "sso", "sso-directory", "wafv2")
_TAMPERING = {f"{each.service}:{name}" for each in TAMPER_SOURCES for name in each.names}
_ON_ROLES = frozenset(
    {each for each in _TAMPERING if each.startswith("iam:")}
    | {"iam:CreateRole", "iam:DetachRolePolicy", "iam:DeleteRolePermissionsBoundary"}
)
_ON_USERS = frozenset(
    f"iam:{each}"
    for each in ("CreateAccessKey", "CreateLoginProfile", "CreateUser", "UpdateLoginProfile", "UpdateUser")
)
_MOST_PATTERNS = 160  # no more can fit, at two ARNs each
_OWN_ROLES = (MEMBER_ROLE, READER_ROLE, f"{FORWARDER_PREFIX}*")


def actions_of(kind: str) -> Iterator[str]:
    """A pool's web ACL needs a right on the pool too, and denying that one spares every other resource."""
    for source in KINDS[kind].events.sources:
        for name in source.names:
            if source.service in _SERVICES or (
                source.service == "iam" and name.endswith(("Provider", "Thumbprint"))
            ):
                yield f"{source.service.replace('wafv2', 'cognito-idp')}:{name}"


class ControlPolicies:
    def __init__(self, settings: Settings, kinds: Iterable[str], sources: list[Source]) -> None:
        self._settings, self._kinds, self._sources = settings, [*kinds], sources
        self._by_account = self._apart = True
        self._role = f"arn:{settings.partition}:iam::{{}}:role/{{}}".format
        home = settings.account
        self._installers = {
            self._role("*", "stacksets-exec-*"),
            self._role(home, "idwarden-home-regions"),
            self._role(home, f"cdk-*-cfn-exec-role-{home}-*"),
        }

    def fitted(self) -> list[OrganizationPolicy]:
        """Both or neither give up a distinction, since `guard` protects what `identity` exempts."""
        given_up = []
        for by_account, apart, note in (
            (True, True, None),
            (False, True, "a role that is trusted in some accounts is exempt in all"),
            (False, False, "a role that is trusted for anything is exempt from each statement"),
        ):
            self._by_account, self._apart = by_account, apart
            given_up += [f"To stay within AWS's size, {note}."] * bool(note)
            if len(self._exempted()) > _MOST_PATTERNS:
                continue
            policies = [self._policy("guard", self._guard), self._policy("identity", self._identity)]
            if all(each.fits for each in policies):
                policies[0].not_expressed += [*self._limits(), *given_up]
                return [each for each in policies if each.statements]
        raise Failure(
            f"The trusted roles do not fit into a policy of {LARGEST[SCP]:,} characters.",
            "Name them with fewer patterns, such as deploy-*.",
        )

    def _policy(self, name: str, denials_of: Callable[[], list[Denial]]) -> OrganizationPolicy:
        denials, excluded = denials_of(), self._settings.excluded_accounts
        return OrganizationPolicy(name, SCP, [each.statement(excluded) for each in denials], denials)

    def _identity(self) -> list[Denial]:
        trusted: dict[str, set[str]] = defaultdict(set)
        for kind in self._kinds:
            for action in set(actions_of(kind)).difference(NO_ACTIONS):
                trusted[action] |= self._trusted(kind)
        own = {self._role("*", MEMBER_ROLE)}
        return [Denial(actions, exempt) for exempt, actions in self._grouped(trusted, own)]

    def _guard(self) -> list[Denial]:
        partition, creators = self._settings.partition, self._listed("trusted_role_creators")
        own = arns_of([self._role("*", f"{NAME_PREFIX}*")], partition)
        rules = {f"arn:{partition}:events:*:*:rule/{NAME_PREFIX}*", f"arn:{partition}:events:*:*:rule/idwarden/*"}
        makers: dict[str, set[str]] = defaultdict(set)
        for source in self._sources:
            peers = self._peers(source) | self._listed("temporary_grantors")
            for pattern in (each for each in source.patterns(by_account=self._by_account) if ":role/" in each):
                is_ours = any(overlap(_name(pattern), name) for name in _OWN_ROLES)
                makers[pattern] |= peers | (self._installers if is_ours else set())
        makers |= {each: set() for each in self._installers if NAME_PREFIX not in each}
        users = arns_of((each for each in self._exempted() if ":user/" in each), partition)
        return [
            Denial(_ON_ROLES | _TAMPERING, self._exempt(creators | self._installers), own | rules),
            *(
                Denial(_ON_ROLES, exempt, arns_of(roles, partition))
                for exempt, roles in self._grouped(makers, creators)
            ),
            *[Denial(_ON_USERS, self._exempt(self._trusted("IamUser")), users)] * bool(users),
        ]

    def _exempted(self) -> set[str]:
        return {pattern for each in self._sources for pattern in each.patterns(by_account=self._by_account)}

    def _peers(self, source: Source) -> set[str]:
        """A deployer of roles may make one that is trusted only where that deployer is trusted itself."""
        deployers = self._trusted("RoleTrust")
        if not source.is_defaults:
            return deployers
        # Its own list of deployers hides any wider document's.
        wider = (
            [] if "trusted_deployers" in source.body else [each for each in self._sources if each.contains(source)]
        )
        listed = {pattern for each in (source, *wider) for pattern in each.patterns(by_account=self._by_account)}
        return {each for each in listed if any(_overlap(each, deployer) for deployer in deployers)}

    def _grouped(
        self, trusted: dict[str, set[str]], always: set[str]
    ) -> list[tuple[frozenset[str], frozenset[str]]]:
        """What has the same exemptions shares a statement."""
        groups: dict[frozenset[str], set[str]] = defaultdict(set)
        everyone = set[str]().union(*trusted.values())
        for key in sorted(trusted):
            groups[frozenset(trusted[key] if self._apart else everyone)].add(key)
        return [(self._exempt(always | patterns), frozenset(keys)) for patterns, keys in groups.items()]

    def _trusted(self, kind: str) -> set[str]:
        return trusted_for(self._sources, kind, by_account=self._by_account)

    def _listed(self, key: str) -> set[str]:
        return {pattern for each in self._sources for pattern in each.patterns(key, by_account=self._by_account)}

    def _exempt(self, patterns: set[str]) -> frozenset[str]:
        return arns_of(patterns | responders(self._sources, by_account=self._by_account), self._settings.partition)

    def _limits(self) -> Iterator[str]:
        watched = {action for kind in self._kinds for action in actions_of(kind)}
        yield "No service control policy binds the management account, service-linked roles or SCIM."
        yield "Roles, IAM users and policies that nothing exempts are only watched."
        yield "A role is exempt for as long as the config names it, even in a suspect period."
        yield (
            "guard exempts the roles of StackSets, and CDK's execution role in the home account. Whoever can "
            "deploy through those can change idwarden."
        )
        if missing := sorted(watched.intersection(NO_ACTIONS)):
            yield f"IAM's reference has no action for {series(missing, len(missing))}."
        if wild := sorted({name for each in self._exempted() if "*" in (name := _name(each))}):
            yield f"A role whose path matches {series(wild, 20)} is exempt too, and guard protects it as well."


def _name(pattern: str) -> str:
    return (principal_of(pattern) or ("", "", ""))[2]


def _overlap(one: str, other: str) -> bool:
    first, second = principal_of(one), principal_of(other)
    return bool(first and second and all(map(overlap, first, second)))
