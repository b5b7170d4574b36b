"""DynamoDB, as far as idwarden uses it. moto copies every table for each transaction, which is too slow here."""

import base64
from bisect import bisect_left, bisect_right, insort
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request
from idwarden_cli.sandbox.services.expressions import Item, holds, key_range, updated

_ITEM_BYTES, _PAGE_BYTES, _TRANSACTION_BYTES = 400 * 1024, 1024 * 1024, 4 * 1024 * 1024
_BATCH_BYTES = 16 * 1024 * 1024
Key = tuple[str, str]


def size_of(item: Item) -> int:
    return sum(
        len(name) + len(value.encode() if isinstance(value, str) else value)
        for name, each in item.items()
        for value in each.values()
    )


def _key(item: Item) -> Key:
    return item["pk"]["S"], item["sk"]["S"]


class Index:
    def __init__(self, definition: Json) -> None:
        self.partition, self.sort = (each["AttributeName"] for each in definition["KeySchema"])
        self.entries: dict[str, list[tuple[str, Key]]] = {}
        self._extra = definition.get("Projection", {}).get("NonKeyAttributes")

    def position(self, item: Item) -> tuple[str, Key]:
        return item[self.sort]["S"], _key(item)

    def move(self, old: Item | None, new: Item | None) -> None:
        if old and self.partition in old:
            entries = self.entries[old[self.partition]["S"]]
            del entries[bisect_left(entries, self.position(old))]
        if new and self.partition in new:
            insort(self.entries.setdefault(new[self.partition]["S"], []), self.position(new))

    def keys(self, item: Item) -> Item:
        return {name: item[name] for name in ("pk", "sk", self.partition, self.sort)}

    def projected(self, item: Item) -> Item:
        return (
            item
            if self._extra is None
            else self.keys(item) | {name: item[name] for name in self._extra if name in item}
        )


class Table:
    def __init__(self, definition: Json) -> None:
        self.items: dict[Key, Item] = {}
        self.streams = "StreamSpecification" in definition
        self.indexes = {
            None: Index(definition),
            **{each["IndexName"]: Index(each) for each in definition["GlobalSecondaryIndexes"]},
        }


class DynamoDB:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.tables = {
            each["TableName"]: Table(each) for each in environment.deployment.home.of_type("DynamoDB::Table")
        }
        self.stream: list[Json] = []

    def expire(self) -> None:
        """What TTL does, some time after an item's time is up."""
        now = self._environment.clock.now()
        for table in self.tables.values():
            for key, item in list(table.items.items()):
                if float(item.get("expires", {"N": "inf"})["N"]) <= now:
                    self._store(
                        table, key, None, userIdentity={"type": "Service", "principalId": "dynamodb.amazonaws.com"}
                    )

    def list_tables(self, request: Request) -> Reply:
        return {
            "TableNames": sorted(self.tables) if request.account == self._environment.deployment.account else []
        }

    def describe_table(self, request: Request) -> Reply:
        self._table(request, request["TableName"])
        [definition] = [
            each
            for each in self._environment.deployment.home.of_type("DynamoDB::Table")
            if each["TableName"] == request["TableName"]
        ]
        return {
            "Table": {
                key: definition[key]
                for key in ("TableName", "KeySchema", "AttributeDefinitions", "GlobalSecondaryIndexes")
            }
        }

    def scan(self, request: Request) -> Reply:
        items = list(self._table(request, request["TableName"]).items.values())
        return {"Items": items, "Count": len(items)}

    def get_item(self, request: Request) -> Reply:
        item = self._table(request, request["TableName"]).items.get(_key(request["Key"]))
        return {"Item": item} if item else {}

    def batch_get_item(self, request: Request) -> Reply:
        found: Json = {}
        left: dict[str, Json] = {}
        size = 0
        for name, wanted in request["RequestItems"].items():
            keys, items = [*map(_key, wanted["Keys"])], self._table(request, name).items
            _check(len(set(keys)) == len(keys) <= 100, "Provide at most 100 keys, without duplicates")
            found[name] = []
            for key, written in zip(keys, wanted["Keys"], strict=True):
                if (size := size + size_of(items.get(key, {}))) > _BATCH_BYTES:
                    left[name] = wanted | {"Keys": [*left.get(name, {}).get("Keys", ()), written]}
                elif key in items:
                    found[name].append(items[key])
        return {"Responses": found, "UnprocessedKeys": left}

    def query(self, request: Request) -> Reply:
        table = self._table(request, request["TableName"])
        _check(
            not (request.get("IndexName") and request.get("ConsistentRead")),
            "Consistent reads are not supported on an index",
        )
        index, forward = table.indexes[request.get("IndexName")], request.get("ScanIndexForward", True)
        partition, low, high = key_range(request.params, index.partition, index.sort)
        entries = index.entries.get(partition, [])
        start, end = (
            bisect_left(entries, low, key=lambda each: each[0]),
            bisect_right(entries, high, key=lambda each: each[0]),
        )
        if after := request.get("ExclusiveStartKey"):
            position = index.position(after)
            start, end = (
                (bisect_right(entries, position), end) if forward else (start, bisect_left(entries, position))
            )
        items, size = [], 0
        for number in range(start, end) if forward else range(end - 1, start - 1, -1):
            items.append(index.projected(table.items[entries[number][1]]))
            size += size_of(items[-1])
            if len(items) == request.get("Limit") or size >= _PAGE_BYTES:
                return {"Items": items, "Count": len(items), "LastEvaluatedKey": index.keys(items[-1])}
        return {"Items": items, "Count": len(items)}

    def put_item(self, request: Request) -> Reply:
        return self._write(request, [("Put", request.params)], single=True)

    def update_item(self, request: Request) -> Reply:
        return self._write(request, [("Update", request.params)], single=True)

    def delete_item(self, request: Request) -> Reply:
        return self._write(request, [("Delete", request.params)], single=True)

    def batch_write_item(self, request: Request) -> Reply:
        writes = [
            (action.removesuffix("Request"), {"TableName": name, **params})
            for name, requests in request["RequestItems"].items()
            for each in requests
            for action, params in each.items()
        ]
        _check(len(writes) <= 25, "Too many items requested for the BatchWriteItem call")
        return self._write(request, writes) | {"UnprocessedItems": {}}

    def transact_write_items(self, request: Request) -> Reply:
        _check(len(request["TransactItems"]) <= 100, "A transaction has at most 100 items")
        return self._write(request, [pair for each in request["TransactItems"] for pair in each.items()])

    def _write(self, request: Request, writes: list[tuple[str, Json]], *, single: bool = False) -> Reply:
        results, passed = {}, []
        for action, params in writes:
            table, key = self._table(request, params["TableName"]), _key(params.get("Item") or params["Key"])
            _check((table, key) not in results, "A request cannot include multiple operations on one item")
            _check(
                0 < len(key[0].encode()) <= 2048 and 0 < len(key[1].encode()) <= 1024, "A key is empty or too long"
            )
            old = table.items.get(key)
            passed.append(holds(params, old or {}))
            new = (
                updated(params, old or params["Key"])
                if action == "Update"
                else old
                if action == "ConditionCheck"
                else params.get("Item")
            )
            _check(size_of(new or {}) <= _ITEM_BYTES, "Item size has exceeded the maximum allowed size")
            for index in (each for each in table.indexes.values() if new and each.partition in new):
                _check(
                    0 < len((new or {})[index.partition]["S"].encode()) <= 2048,
                    "An index's key is empty or too long",
                )
            results[table, key] = new
        _check(
            sum(size_of(each or {}) for each in results.values()) <= _TRANSACTION_BYTES, "The request is over 4 MB"
        )
        if not all(passed):
            if single:
                raise AwsError("ConditionalCheckFailedException", "The conditional request failed")
            reasons = [{"Code": "None" if each else "ConditionalCheckFailed"} for each in passed]
            raise AwsError(
                "TransactionCanceledException", "Transaction cancelled", reply={"CancellationReasons": reasons}
            )
        for (table, key), new in results.items():
            self._store(table, key, new)
        return {}

    def _store(self, table: Table, key: Key, new: Item | None, **more: Any) -> None:
        old = table.items.get(key)
        if old == new:
            return
        for index in table.indexes.values():
            index.move(old, new)
        if new:
            table.items[key] = new
        else:
            del table.items[key]
        if table.streams:
            change = {
                "Keys": {"pk": {"S": key[0]}, "sk": {"S": key[1]}},
                "SequenceNumber": str(len(self.stream) + 1),
                "ApproximateCreationDateTime": int(self._environment.clock.now()),
                **{name: _image(item) for name, item in (("OldImage", old), ("NewImage", new)) if item},
            }
            name = "REMOVE" if new is None else "MODIFY" if old else "INSERT"
            self.stream.append(
                {
                    "eventID": self._environment.new_id(),
                    "eventName": name,
                    "eventSource": "aws:dynamodb",
                    "dynamodb": change,
                    **more,
                }
            )

    def _table(self, request: Request, name: str) -> Table:
        if name not in self.tables or (request.account, request.region) != (
            self._environment.deployment.account,
            self._environment.settings.region,
        ):
            raise AwsError("ResourceNotFoundException", "Requested resource not found")
        return self.tables[name]


def _image(item: Item) -> Item:
    return {
        name: {"B": base64.b64encode(value["B"]).decode()} if "B" in value else value
        for name, value in item.items()
    }


def _check(holds: object, message: str) -> None:
    if not holds:
        raise AwsError("ValidationException", message)
