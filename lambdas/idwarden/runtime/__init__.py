"""Everything that a handler works with, wired together once."""

from collections import Counter

from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Document
from idwarden.deployment import names
from idwarden.kinds import enabled_kinds
from idwarden.store.access import AccessHistory
from idwarden.store.audit import Audit
from idwarden.store.configs import Configs
from idwarden.store.fleet import read_fleet
from idwarden.store.index import ResourceIndex
from idwarden.store.memo import StoredMemo
from idwarden.store.resources import Resources
from idwarden.store.table import Table


class Runtime:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self.clock = cloud.clock
        self.settings = cloud.settings
        self.kinds = enabled_kinds(self.settings)
        self.table = Table(cloud, names.STATE_TABLE)
        self.resources = Resources(self.table, cloud)
        self.configs = Configs(self.table)
        self.index = ResourceIndex(self.table)
        self.audit = Audit(cloud)
        self.access = AccessHistory(self.table, cloud)
        self.counts: Counter[str] = Counter()  # published as metrics when the invocation ends

    def policies(self) -> tuple[Document, ...]:
        return self.configs.policies(read_fleet(self.table).value.policy_revision)

    @staticmethod
    def remembering(cloud: Cloud) -> "Runtime":
        """For the functions, which may write notes to the state table."""
        runtime = Runtime(cloud)
        cloud.memo = StoredMemo(runtime.table, cloud, runtime.policies)
        return runtime
