"""Desired config, with every version that it has had."""

from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.config.documents import POLICY_PREFIX, Config, Document
from idwarden.model import Actor, Trigger
from idwarden.primitives.clock import iso
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.index import CONFIG, ResourceIndex, index_key
from idwarden.store.table import Table, Write, body_of, make_item, redacted_body_of

CONFIG_KEY = "config"
_POLICIES = "policies"
_SMALL_BYTES = 4000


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
        """Newest first."""
        later: list[Any] = []
        for item in self._table.query("#pk = :pk", backward=True, pk=f"versions#{resource}"):
            if "config" not in (body := body_of(item)):
                later.append(body)
                continue
            run = [body]
            while later:
                run.append((edited := later.pop()) | {"config": _edited(run[-1]["config"], edited["edits"])})
            yield from (decode(Version, each) for each in reversed(run))

    def saving(
        self, config: Config, now: float, trigger: Trigger, actor: Actor | None, previous: Config | None = None
    ) -> list[Write]:
        """The writes that store `config` as the revision after the one it carries."""
        saved = replace(config, revision=config.revision + 1)
        listed = config.documents and not config.resource.startswith(POLICY_PREFIX)
        version = encode(Version(iso(now), saved, trigger, actor))
        item = make_item(
            *_key(config.resource), version["config"], shelf=index_key(CONFIG, config.resource) if listed else None
        )
        # Each adoption would otherwise keep another copy of a large group's members.
        if previous and previous.documents == saved.documents and len(str(version)) > _SMALL_BYTES:
            version["edits"] = _edits(encode(previous), version.pop("config"))
        return [
            self._table.put_revision(item, config.revision),
            self._table.put(make_item(f"versions#{config.resource}", f"{saved.revision:010}", version)),
        ]

    def unchanged(self, config: Config) -> Write:
        return self._table.check_revision(*_key(config.resource), config.revision)

    def _policy_configs(self) -> Iterator[Config]:
        return (decode(Config, body_of(item)) for item in self._table.query("#pk = :pk", pk=_POLICIES))


def _edits(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """By key: a list with the new value, an empty list for a removal, or the edits of a mapping."""
    return {key: [] for key in old.keys() - new.keys()} | {
        key: _edits(old[key], value) if isinstance(value, dict) and isinstance(old.get(key), dict) else [value]
        for key, value in new.items()
        if key not in old or old[key] != value
    }


def _edited(old: dict[str, Any], edits: dict[str, Any]) -> dict[str, Any]:
    new = {
        key: _edited(old.get(key, {}), edit) if isinstance(edit, dict) else edit[0]
        for key, edit in edits.items()
        if edit
    }
    return {key: value for key, value in old.items() if key not in edits} | new


def _key(resource: str) -> tuple[str, str]:
    # Policies share a partition, so that one consistent query reads them all.
    return (_POLICIES, resource) if resource.startswith(POLICY_PREFIX) else (resource, CONFIG_KEY)
