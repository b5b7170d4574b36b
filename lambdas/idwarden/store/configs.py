"""Desired config, with every version that it has had."""

from collections.abc import Iterator, Sequence

from idwarden.config.documents import POLICY_PREFIX, Config, Document
from idwarden.model import Actor, Trigger
from idwarden.primitives.clock import iso
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.index import CONFIG, ResourceIndex, index_key
from idwarden.store.table import Table, Write, body_of, make_item, redacted_body_of

CONFIG_KEY = "config"
_POLICIES = "policies"


@frozen
class Version:
    time: str
    config: Config
    trigger: Trigger
    actor: Actor | None = None


class Configs:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._policies: tuple[int, tuple[Document, ...]] = (0, ())

    def get(self, resources: Sequence[str]) -> dict[str, Config]:
        items = self._table.get_many([*map(_key, dict.fromkeys(resources))])
        configs = (
            decode(Config, (body_of if item["pk"]["S"] == _POLICIES else redacted_body_of)(item)) for item in items
        )
        return {config.resource: config for config in configs}

    def everything(self) -> dict[str, Config]:
        resources = [resource for resource, _ in ResourceIndex(self._table).read(CONFIG)]
        configs = {config.resource: config for config in self._policy_configs()} | self.get(resources)
        return {resource: config for resource, config in sorted(configs.items()) if config.documents}

    def policies(self, revision: int) -> tuple[Document, ...]:
        """Read again only when the fleet's item shows another revision."""
        if self._policies[0] != revision:
            self._policies = revision, tuple(each for config in self._policy_configs() for each in config.documents)
        return self._policies[1]

    def versions(self, resource: str) -> Iterator[Version]:
        items = self._table.query("#pk = :pk", backward=True, pk=f"versions#{resource}")
        return (decode(Version, body_of(item)) for item in items)

    def saving(self, config: Config, now: float, trigger: Trigger, actor: Actor | None) -> list[Write]:
        """The writes that store `config` as the revision after the one it carries."""
        saved = replace(config, revision=config.revision + 1)
        listed = config.documents and not config.resource.startswith(POLICY_PREFIX)
        item = make_item(
            *_key(config.resource), encode(saved), shelf=index_key(CONFIG, config.resource) if listed else None
        )
        version = make_item(
            f"versions#{config.resource}", f"{saved.revision:010}", encode(Version(iso(now), saved, trigger, actor))
        )
        return [self._table.put_revision(item, config.revision), self._table.put(version)]

    def unchanged(self, config: Config) -> Write:
        return self._table.check_revision(*_key(config.resource), config.revision)

    def _policy_configs(self) -> Iterator[Config]:
        return (decode(Config, body_of(item)) for item in self._table.query("#pk = :pk", pk=_POLICIES))


def _key(resource: str) -> tuple[str, str]:
    # Policies share a partition, so that one consistent query reads them all.
    return (_POLICIES, resource) if resource.startswith(POLICY_PREFIX) else (resource, CONFIG_KEY)
