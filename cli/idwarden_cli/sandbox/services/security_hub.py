"""Security Hub CSPM's findings from a custom provider, with the documented limits."""

import json

from idwarden.aws.calls import AwsError, Reply
from idwarden.primitives.clock import epoch
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request, denied, page

_MOST_FINDINGS, _FINDING_BYTES, _BATCH_BYTES, _CALLS_A_SECOND = 100, 240_000, 6_000_000, 10
_LONGEST = {"Id": 512, "GeneratorId": 512, "Title": 256, "Description": 1024}


class SecurityHub:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._recent: list[float] = []
        self.findings: dict[tuple[str, str, str], Json] = {}  # by account, region and ID
        self.next_failures = 0  # how many findings are to fail, whatever they hold

    def batch_import_findings(self, request: Request) -> Reply:
        now, findings = self._environment.clock.now(), request["Findings"]
        self._recent = [time for time in self._recent if time > now - self._environment.settings.timing.pace]
        if len(self._recent) >= _CALLS_A_SECOND:
            raise AwsError("TooManyRequestsException", "Too Many Requests")
        self._recent.append(now)
        if len(findings) > _MOST_FINDINGS or len(json.dumps(findings)) > _BATCH_BYTES:
            raise AwsError("InvalidInputException", "A batch has at most 100 findings and 6 MB.")
        if any(each["AwsAccountId"] != request.account for each in findings):
            raise denied(request, "securityhub:BatchImportFindings", findings[0]["ProductArn"])
        failed = []
        for each in findings:
            if problem := self._problem(each):
                failed.append({"Id": each["Id"], "ErrorCode": problem[0], "ErrorMessage": problem[1]})
                continue
            key = request.account, request.region, each["Id"]
            # An update that is not later counts as a success, and is ignored.
            if key not in self.findings or epoch(each["UpdatedAt"]) > epoch(self.findings[key]["UpdatedAt"]):
                self.findings[key] = each
        return {"FailedCount": len(failed), "SuccessCount": len(findings) - len(failed), "FailedFindings": failed}

    def get_findings(self, request: Request) -> Reply:
        own = [each for key, each in self.findings.items() if key[:2] == (request.account, request.region)]
        return page(request, "Findings", own, 100)

    def _problem(self, finding: Json) -> tuple[str, str] | None:
        if self.next_failures:
            self.next_failures -= 1
            return "InternalException", "An internal error occurred."
        fields, advice = finding.get("ProductFields", {}), finding.get("Remediation", {}).get("Recommendation", {})
        within = (
            len(json.dumps(finding)) <= _FINDING_BYTES
            and all(0 < len(finding[key]) <= most for key, most in _LONGEST.items())
            and len(fields) <= 50
            and all(len(key) <= 128 and len(value) <= 2048 for key, value in fields.items())
            and len(advice.get("Text", "")) <= 512
            and all(len(each["Id"]) <= 512 for each in finding["Resources"])
        )
        return None if within else ("InvalidInput", "Finding does not adhere to Amazon Finding Format.")
