"""One result of one check."""

from dataclasses import dataclass

from idwarden.coverage.health import is_hole
from idwarden.model import Finding

NO_EVENT, NO_SWEEP = "none lately", "never"


@dataclass(frozen=True)
class Check:
    account: str
    region: str
    check: str
    status: str  # ok, fail, warn or info
    message: str = ""
    fix: str | None = None
    code: str | None = None


def from_finding(account: str, region: str, check: str, finding: Finding) -> Check:
    return Check(
        account, region, check, "fail" if is_hole(finding) else "info", finding.message, finding.fix, finding.code
    )
