"""What a team may do. Everything here rests on the caller that AWS verified, and on what is stored."""

from collections.abc import Iterator
from typing import NoReturn

from idwarden.aws.directory import directory
from idwarden.config.documents import TRUSTING_KEYS, Body, Document
from idwarden.control.edits import Consequences, Edit, blank_config
from idwarden.control.request import Forbidden, Request
from idwarden.kinds import KINDS
from idwarden.model import Actor, actors, path_of
from idwarden.policy.resolution import Subject, matches, resolve
from idwarden.policy.weakening import scope_of
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series
from idwarden.runtime import Runtime
from idwarden.store.state import periods_of

_COMMANDS = ("apply", "forget", "accept", "restore", "exempt")


def teams_of(runtime: Runtime, actor: Actor, command: str) -> tuple[Body, ...]:
    """Empty for a caller who may do everything."""
    settings = runtime.settings
    teams = [each.body for each in runtime.policies() if each.kind == "Team"]
    if not teams or actors.matches(settings.operators, actor, settings.account):
        return ()
    callers_teams = tuple(team for team in teams if actors.matches(team["roles"], actor, settings.account))
    if not callers_teams:
        raise Forbidden(f"{actor.arn} is in no Team, and is not among the operators setting.")
    if command not in _COMMANDS:
        raise Forbidden(
            f"The team {callers_teams[0]['name']} may {series(_COMMANDS, 5)}. Only an operator may {command}."
        )
    return callers_teams


def admitting_team(runtime: Runtime, request: Request, edit: Edit, seen: Consequences) -> str:
    """The first of the caller's teams that may make this edit. Empty for an operator."""
    refusals = []
    for team in request.teams:
        try:
            _Limits(runtime, team, request, edit, seen).check()
            return str(team["name"])
        except Forbidden as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    return ""


def check_order(runtime: Runtime, request: Request) -> None:
    """For a command that names a resource and leaves its documents as they are."""
    if request.teams:
        resource = request.arguments["resource"]
        config = runtime.configs.get([resource]).get(resource) or blank_config(resource)
        admitting_team(runtime, request, Edit(config, config), Consequences(runtime, [], runtime.policies()))


class _Limits:
    def __init__(self, runtime: Runtime, team: Body, request: Request, edit: Edit, seen: Consequences) -> None:
        self._runtime = runtime
        self._team = team
        self._request = request
        self._edit = edit
        self._seen = seen

    def check(self) -> None:
        if self._edit.old.kind not in KINDS:
            self._refuse("a policy is for operators")
        self._kind, self._state = KINDS[self._edit.old.kind], self._seen.state_of(self._edit.resource)
        self._subject = self._seen.subject_of(self._edit.old)
        self._check_match()
        self._check_accounts_reached()
        self._check_trust()
        self._check_claims()

    def _check_match(self) -> None:
        """A team chooses the names in its documents, so a name that idwarden has read must match too."""
        match, before, after = self._team["match"], self._subject, self._seen.subject_of(self._edit.new)
        if not all(matches(match, replace(before, name=name)) for name in (before.name, after.name)):
            self._refuse(f"its match is {scope_of(self._team)}")
        if match.keys() & {"names", "except_names"}:
            if before.current_name is None:
                self._refuse("its match goes by names, and idwarden has not read this resource's name")
            if not matches(match, replace(before, name=before.current_name)):
                self._refuse(f"its match is {scope_of(self._team)}, and this is named {before.current_name}")
        if self._request.command == "accept" and not self._edit.old.main:
            after = replace(before, name=before.current_name)  # which the accepted document would declare
        policies = [each for each in self._seen.policies if each.kind != "Team"]
        if before.name and resolve(policies, before, None) != resolve(policies, after, None):
            self._refuse(f"under the name {after.name}, other policies would apply to it")

    def _check_accounts_reached(self) -> None:
        """A permission set or a group lives in one account, and lets people into others."""
        if not (self._kind.access and self._kind.access.reach):
            return
        if not self._state.read.values:
            self._refuse("idwarden has not read which accounts it gives access to")
        settings, organization = self._runtime.settings, directory(self._runtime.cloud)
        in_charge = organization.in_charge(settings)
        for subject in self._reached():
            if subject.account in in_charge:
                self._refuse(f"it gives access to account {subject.account}, from which every other can be reached")
            if not matches(self._team["match"], subject):
                self._refuse(f"it gives access to {subject.account}, and its match is {scope_of(self._team)}")

    def _reached(self) -> Iterator[Subject]:
        kind, organization = self._kind, directory(self._runtime.cloud)
        documents = (*self._edit.old.documents, *self._edit.new.documents)
        values = (self._state.read.values, *(each.values for each in documents))
        members = [member for each in values for member in each.get(kind.field_in_parts or "", ())]
        ous = kind.parts.ous_of(documents) if kind.parts else set()
        accounts = {
            *(kind.access.reach(self._state.read.memory) if kind.access and kind.access.reach else ()),
            *(where for member in members if (where := member.partition("/")[0]).isdigit()),
            *organization.under(sorted(ous)),
            *self._request.arguments.get("parts", ()),
        }
        for account in sorted(accounts):
            yield replace(self._subject, account=account, ous=organization.account(account).ous)
        for ou in sorted(ous):
            path = next((each.ous for each in organization.accounts.values() if ou in each.ous), (ou,))
            yield replace(self._subject, account=f"any account that joins {ou}", ous=path[: path.index(ou) + 1])

    def _check_trust(self) -> None:
        """Leaving a key out can trust more too, because a `Defaults` then shows through."""
        before, after = (self._trust_in(each.main) for each in (self._edit.old, self._edit.new))
        if changed := [key for key in before if before[key] != after[key]]:
            self._refuse(f"only an operator may set, change or remove {series(changed)}")
        account, name = self._subject.account, path_of(self._edit.resource)
        if self._kind.is_role and (
            periods_of(self._edit.old, self._state)
            or actors.role_matches(self._runtime.cloud.memo.trusted_roles(account), account, name)
        ):
            self._refuse("a role with a trusted name is for operators")

    def _trust_in(self, main: Document | None) -> Body:
        body, spec = (main.body, main.spec) if main else ({}, {})
        return {key: body.get(key) for key in TRUSTING_KEYS} | {
            key: spec.get(key) for key in self._kind.documents.trusting
        }

    def _check_claims(self) -> None:
        edit, name = self._edit, self._team["name"]
        others = {each.body["name"] for each in self._seen.policies if each.kind == "Team"} - {name}
        foreign = [
            each for each in edit.old.documents if each.slot and (each.team or each.body.get("owner")) != name
        ]
        if taken := [each.slot for each in foreign if each in edit.dropped]:
            self._refuse(f"the {taken[0]} is not this team's, so an operator must remove it first")
        claims = [each.slot for each in foreign]
        claims += [f"claim {each}" for each in self._kind.claimed_by(self._state.read.memory) if each in others]
        only_claims = self._request.command == "apply" and edit.old.main == edit.new.main
        if claims and not (only_claims or self._request.command == "restore"):
            self._refuse(f"others rely on it, as the {claims[0]} shows")
        if posing := [each.slot for each in edit.put if each.slot and each.body.get("owner") in others]:
            self._refuse(f"the {posing[0]} bears another team's name")

    def _refuse(self, why: str) -> NoReturn:
        team, command = self._team["name"], self._request.command
        raise Forbidden(f"The team {team} may not {command} {self._edit.resource}: {why}.")
