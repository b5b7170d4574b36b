"""Items with a format version and a JSON body, and the few DynamoDB calls that move them."""

import base64
import json
import lzma
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.primitives.redaction import redacted
from idwarden.store.pieces import Item as Item
from idwarden.store.pieces import Key, joined, piece_keys, split

FORMAT = 1
Write = tuple[str, dict[str, Any]]  # as in a transaction: Put, Update, Delete or ConditionCheck

_PACK_ABOVE = 32_000
_TRIES = 6


class Conflict(Exception):
    """A condition failed. `failed` holds the positions of the writes whose conditions did."""

    def __init__(self, failed: set[int]) -> None:
        super().__init__("another writer came first")
        self.failed = failed


class NewerFormat(Exception):
    """Misreading what a later version stored could lead to a wrong restore."""


def attribute(value: str | float) -> dict[str, str]:
    return {"S": value} if isinstance(value, str) else {"N": str(value)}


def make_item(pk: str, sk: str, body: Any, **attributes: str | float | None) -> Item:
    text = json.dumps(body, separators=(",", ":"))
    content: Item = {"body": {"S": text}}
    if len(text) > _PACK_ABOVE:
        # A state repeats its long lists, further apart than zlib can see.
        content = {"packed": {"B": lzma.compress(text.encode(), preset=1)}}
    plain = {"pk": pk, "sk": sk, "format": FORMAT, **attributes}
    return {name: attribute(value) for name, value in plain.items() if value is not None} | content


def body_of(item: Item) -> Any:
    return json.loads(_text_of(item))


def redacted_body_of(item: Item) -> Any:
    """For what is compared with live values. Versions before 0.3.0 stored URLs with their credentials."""
    return json.loads(redacted(_text_of(item)))


def _text_of(item: Item) -> str:
    if (found := int(item["format"]["N"])) > FORMAT:
        raise NewerFormat(
            f"{item['pk']['S']} is stored in format {found}, and this version reads {FORMAT}. Upgrade."
        )
    if "body" in item:
        return str(item["body"]["S"])
    packed = item["packed"]["B"]
    return lzma.decompress(base64.b64decode(packed) if isinstance(packed, str) else packed).decode()


def number(item: Item | None, name: str) -> int:
    return int(item[name]["N"]) if item and name in item else 0


class Table:
    def __init__(self, cloud: Cloud, name: str) -> None:
        self._api = cloud.home("dynamodb")
        self._clock = cloud.clock
        self._name = name
        self._pieces_read: dict[Key, list[Key]] = {}  # of the large items, so that a write can retire them

    def get(self, pk: str, sk: str) -> Item | None:
        return (item := self._stored(pk, sk)) and self._whole(item)

    def _stored(self, pk: str, sk: str) -> Item | None:
        return self._api.call("GetItem", TableName=self._name, Key=_key(pk, sk), ConsistentRead=True).get("Item")

    def get_many(self, keys: Sequence[tuple[str, str]]) -> Iterator[Item]:
        for start in range(0, len(keys), 100):
            request = {"Keys": [_key(*key) for key in keys[start : start + 100]], "ConsistentRead": True}
            for reply in self._until_processed("BatchGetItem", request, "UnprocessedKeys"):
                yield from filter(None, map(self._whole, reply["Responses"].get(self._name, ())))

    def put_many(self, items: Sequence[Item]) -> None:
        for start in range(0, len(items), 25):
            requests = [{"PutRequest": {"Item": item}} for item in map(self._split, items[start : start + 25])]
            list(self._until_processed("BatchWriteItem", requests, "UnprocessedItems"))

    def query(
        self, condition: str, *, index: str | None = None, backward: bool = False, page: int = 0, **values: str
    ) -> Iterator[Item]:
        """Lazy: a page is fetched when its first item is asked for."""
        params: dict[str, Any] = {"TableName": self._name, "KeyConditionExpression": condition}
        params |= _placeholders(condition, values) | ({"IndexName": index} if index else {"ConsistentRead": True})
        params |= ({"Limit": page} if page else {}) | ({"ScanIndexForward": False} if backward else {})
        while True:
            reply = self._api.call("Query", **params)
            yield from filter(None, map(self._whole, reply["Items"]))
            if "LastEvaluatedKey" not in reply:
                return
            params["ExclusiveStartKey"] = reply["LastEvaluatedKey"]

    def put(self, item: Item, condition: str = "", **values: str | float) -> Write:
        return "Put", {"Item": item, **self._conditional(condition, values)}

    def put_revision(self, item: Item, previous: int) -> Write:
        """Stores the revision after `previous`, unless somebody else already has."""
        item = item | {"revision": attribute(previous + 1)}
        return self.put(item, _at_revision(previous), revision=previous)

    def check_revision(self, pk: str, sk: str, revision: int) -> Write:
        return "ConditionCheck", {
            "Key": _key(pk, sk),
            **self._conditional(_at_revision(revision), {"revision": revision}),
        }

    def update(self, pk: str, sk: str, change: str, condition: str, **values: str | float) -> Write:
        params = {"Key": _key(pk, sk), "UpdateExpression": change, **self._conditional(condition, values)}
        return "Update", params | _placeholders(f"{change} {condition}", values)

    def delete(self, pk: str, sk: str, condition: str = "", **values: str | float) -> Write:
        return "Delete", {"Key": _key(pk, sk), **self._conditional(condition, values)}

    def write(self, *writes: Write) -> None:
        """All or nothing. The writes may come from both tables."""
        fitted = [self._fitted(each) for each in writes]
        heads = {
            _key_of(each): params.get("Item")
            for each in fitted
            if (params := each[1])["TableName"] == self._name and each[0] in ("Put", "Delete")
        }
        try:
            self._write(fitted)
        except Conflict:
            for key, head in heads.items():
                # A call whose reply was lost conflicts with itself, and then its pieces are in use.
                if (pieces := piece_keys(head)) and pieces != piece_keys(self._stored(*key)):
                    self._retire(pieces)
            raise
        for key, head in heads.items():
            self._retire(self._pieces_read.pop(key, []))
            if pieces := piece_keys(head):
                self._pieces_read[key] = pieces

    def _fitted(self, write: Write) -> Write:
        name, params = write
        return (
            (name, params | {"Item": self._split(params["Item"])})
            if name == "Put" and params["TableName"] == self._name
            else write
        )

    def _split(self, item: Item) -> Item:
        """Pieces are stored first, under new keys, so a transaction stays small and no reader sees a mixture."""
        head, pieces = split(item)
        for piece in pieces:
            self._write([self.put(piece)])
        return head

    def _whole(self, item: Item | None) -> Item | None:
        for _ in range(_TRIES):
            if item is None or not (keys := piece_keys(item)):
                return item
            key = item["pk"]["S"], item["sk"]["S"]
            if whole := joined(item, [self._stored(*each) for each in keys]):
                self._pieces_read[key] = keys
                return whole
            item = self._stored(*key)  # it has been replaced meanwhile
        raise AwsError("TransactionConflictException", "A large item kept changing while it was read", "GetItem")

    def _retire(self, pieces: list[Key]) -> None:
        """Emptied and left to expire, which takes no right to delete. The write before it stands either way."""
        with suppress(AwsError):
            for key in pieces:
                self._write([self.put(make_item(*key, None, expires=round(self._clock.now())))])

    def _write(self, writes: Sequence[Write]) -> None:
        for attempt in range(_TRIES):
            try:
                if len(writes) == 1:
                    self._api.call(f"{writes[0][0]}Item", **writes[0][1])
                else:
                    self._api.call("TransactWriteItems", TransactItems=[{name: params} for name, params in writes])
                return
            except AwsError as error:
                reasons = [reason.get("Code") for reason in error.reply.get("CancellationReasons", ())]
                failed = {index for index, reason in enumerate(reasons) if reason == "ConditionalCheckFailed"}
                if failed or error.code == "ConditionalCheckFailedException":
                    raise Conflict(failed or {0}) from None
                # botocore retries neither of these, and both mean that nothing was written.
                busy = error.code == "TransactionConflictException" or {
                    "TransactionConflict",
                    "ThrottlingError",
                } & {*reasons}
                if not busy or attempt == _TRIES - 1:
                    raise
                self._clock.sleep(0.02 * 2**attempt)

    def _conditional(self, condition: str, values: dict[str, Any]) -> dict[str, Any]:
        if not condition:
            return {"TableName": self._name}
        return {"TableName": self._name, "ConditionExpression": condition, **_placeholders(condition, values)}

    def _until_processed(self, operation: str, request: Any, leftover: str) -> Iterator[dict[str, Any]]:
        pending = {self._name: request}
        for attempt in range(_TRIES):
            reply = self._api.call(operation, RequestItems=pending)
            yield reply
            if not (pending := reply.get(leftover) or {}):
                return
            self._clock.sleep(0.05 * 2**attempt)
        raise AwsError("ThrottlingException", "DynamoDB kept leaving items unprocessed", operation)


def _at_revision(revision: int) -> str:
    return "#revision = :revision" if revision else "attribute_not_exists(#pk)"


def _key_of(write: Write) -> Key:
    item = write[1].get("Item") or write[1]["Key"]
    return item["pk"]["S"], item["sk"]["S"]


def _key(pk: str, sk: str) -> Item:
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def _placeholders(expression: str, values: dict[str, Any]) -> dict[str, Any]:
    """DynamoDB refuses a placeholder that the expression does not use."""
    params: dict[str, Any] = {
        "ExpressionAttributeNames": {name: name[1:] for name in re.findall(r"#\w+", expression)}
    }
    if used := re.findall(r":\w+", expression):
        params["ExpressionAttributeValues"] = {name: attribute(values[name[1:]]) for name in used}
    return params
