"""Each finding's code, severity and meaning, from the places in the source that make findings."""

import ast
import re
from collections import defaultdict
from pathlib import Path

from idwarden.kinds import KINDS
from idwarden.kinds.permission_set.catalogue import CAUSES
from idwarden.model import Severity

ROOT = Path(__file__).parents[2]
# Where the source's message says too little, or is made far from its finding. A blank severity is the source's.
MEANINGS = {
    "account_unavailable": ("high", "An account is suspended, closing or has left, and so is not guarded."),
    "invalid_value": ("", "The plan has a value that AWS would refuse."),
    "rejected": ("", "AWS refused a call."),
    "audience_limit": ("", "The claims come to more audiences than AWS allows."),
    "command_refused": ("", "A command went beyond its caller's team."),
    "credential_changed": ("", "A user's password was reset, or it has a new credential for one service."),
    "deployer_reverted_fix": ("", "A deployer undid a break-glass role's value, or an accepted one."),
    "guard_weakened": ("", "A command or a setting guards less than before."),
    "management_account_not_covered": ("high", "The management account has no member stack."),
    "member_added": ("", "A group has a member who is not desired."),
    "member_missing": ("", "A desired member has left the group."),
    "new_administrator": ("high", "Somebody can become administrator of an account, and could not before."),
    "not_checked": ("", "The gate does not read or watch this."),
    "not_known": ("", "A check depends on something that the plan does not say."),
    "outsider_created": ("high", "An outsider created the resource."),
    "region_not_covered": ("high", "A region that is not covered has Cognito resources."),
    "restore_loop": ("", "Three restores of one value in an hour have not held."),
    "sign_in_reset": ("", "An outsider reset a person's password or MFA."),
    "template_outdated": ("medium", "Member stacks are of other settings or another version."),
    "undoes_accepted_value": ("", "The plan would undo an accepted value."),
    "undoes_held_value": ("", "The plan would undo a break-glass role's value."),
    "unit_changed": ("", "A lifetime is the same in another unit, on which Terraform will fail."),
    "unit_trap": ("", "The plan keeps a lifetime's number while its unit changes."),
    "unmatched": ("", "The gate could not find what the plan changes."),
    "unsafe": ("", "A value cannot be written back safely."),
    "assignment_added": ("", "A permission set has an assignment that is not desired."),
    "assignment_missing": ("", "A desired assignment is gone."),
    "audience_removed": ("high", "Somebody removed a claimed audience."),
    "break_glass_changed": ("as the change", "A break-glass role deleted it, or changed an unmanaged value."),
    "changed_by_cloudformation": ("", "A stack rewrote one of idwarden's rules or roles. A check follows."),
    "claim_refused": ("high", "A claim's writer may not make it."),
    "denied_by_policy": ("", "A service control policy denies one of idwarden's reads."),
    "guardrail_tampered": ("critical", "Somebody changed or removed one of idwarden's rules or roles."),
    "identity_source_changed": ("critical", "An outsider changed where Identity Center's users come from."),
    "intake_changed": (
        "critical",
        "The rule on the home bus has another pattern or target. Run `cdk deploy --revert-drift`.",
    ),
    "intake_disabled": ("critical", "The rule on the home bus is off, so no event arrives."),
    "intake_missing": ("critical", "The rule on the home bus is gone."),
    "member_stack_removed": (
        "high",
        "StackSets deleted a rule or a role, and did not make it anew within 30 minutes.",
    ),
    "mfa_settings_changed": ("high", "An outsider changed Identity Center's MFA settings."),
    "outsider_changed": (
        "as the change",
        "An outsider deleted it, or changed a value that is unmanaged or gone again.",
    ),
    "protection_reset": ("high", "An update left a protection out, and AWS reset it."),
    "restore_reversed": ("high", "A restore undid a trusted role's value, whose event came late."),
    "role_changed": ("high", "One of idwarden's roles is unlike its template."),
    "role_missing": ("high", "One of idwarden's roles is gone."),
    "rule_changed": ("high", "A forwarding rule has another pattern or target."),
    "rule_disabled": ("high", "A forwarding rule is off."),
    "rule_missing": ("high", "A forwarding rule is gone."),
    "scim_changed": ("high, critical", "An outsider changed SCIM's provisioning or its tokens."),
    "unreadable": ("", "A resource, or a part of an account, could not be read."),
    "value_changed": ("as its field", "A live value differs from the desired one."),
}


def _sentence(node, function):
    """A message, with dots for what is filled in."""
    if isinstance(node, ast.Name):
        given = (
            each.value
            for each in ast.walk(function)
            if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == node.id
        )
        node = min(given, key=lambda each: abs(each.lineno - node.lineno), default=None)
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    text = "".join(each.value if isinstance(each, ast.Constant) else "…" for each in parts)
    return re.sub("…(?: ?…)+", "…", text)


def _in_source():
    trees = [
        ast.parse(each.read_text()) for top in ("lambdas", "cli") for each in sorted((ROOT / top).rglob("*.py"))
    ]
    shared = {
        "NEW_ADMINISTRATOR": "new_administrator",
        "MISSED_EVENT": "missed_event",
        "REWRITTEN": "changed_by_cloudformation",
    }
    for tree in trees:
        constants = shared | {
            ast.unparse(each.targets[0]): each.value.value
            for each in tree.body
            if isinstance(each, ast.Assign) and isinstance(each.value, ast.Constant)
        }
        for function in tree.body:
            for call in (each for each in ast.walk(function) if isinstance(each, ast.Call)):
                if ast.unparse(call.func) == "Finding" and len(call.args) > 2:
                    code, severity, message = call.args[:3]
                    options = [code.body, code.orelse] if isinstance(code, ast.IfExp) else [code]
                    severities = re.findall("INFO|LOW|MEDIUM|HIGH|CRITICAL", ast.unparse(severity))
                    for each in options:
                        name = each.value if isinstance(each, ast.Constant) else constants.get(ast.unparse(each))
                        yield from [(name, severities, _sentence(message, function))] * bool(name)


def codes():
    """Rules and causes of failed provisioning have tables of their own."""
    elsewhere = {rule.code for kind in KINDS.values() for rule in kind.rules} | {each.code for each in CAUSES}
    severities, sentences = defaultdict(set), defaultdict(list)
    for code, found, sentence in _in_source():
        severities[code].update(map(str.lower, found))
        sentences[code].append(sentence)
    for code in sorted((sentences.keys() | MEANINGS.keys()) - elsewhere):
        severity, meaning = MEANINGS.get(code, ("", max(sentences[code], key=len, default="")))
        yield (
            code,
            severity or ", ".join(each for each in Severity if each in severities[code]) or "varies",
            meaning,
        )
