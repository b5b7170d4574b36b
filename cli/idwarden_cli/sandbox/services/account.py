"""What an account has to work with: its regions, and Lambda's concurrency."""

from idwarden.aws.calls import Reply
from idwarden_cli.sandbox.request import Request, page

_ON_BY_DEFAULT = (
    "ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
    "ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "sa-east-1",
    "us-east-1", "us-east-2", "us-west-1", "us-west-2",
)  # fmt: skip


class Account:
    def __init__(self) -> None:
        self.opted_in: set[tuple[str, str]] = set()  # account and region
        self.concurrency = 1000

    def list_regions(self, request: Request) -> Reply:
        regions = dict.fromkeys(_ON_BY_DEFAULT, "ENABLED_BY_DEFAULT")
        regions |= {region: "ENABLED" for account, region in self.opted_in if account == request.account}
        wanted = request.get("RegionOptStatusContains") or regions.values()
        listed = [
            {"RegionName": name, "RegionOptStatus": status}
            for name, status in sorted(regions.items())
            if status in wanted
        ]
        return page(request, "Regions", listed, 50)

    def enable_region(self, request: Request) -> Reply:
        self.opted_in.add((request.account, request["RegionName"]))
        return {}

    def get_account_settings(self, request: Request) -> Reply:
        return {
            "AccountLimit": dict.fromkeys(
                ("ConcurrentExecutions", "UnreservedConcurrentExecutions"), self.concurrency
            )
        }
