"""The transport that reaches AWS, through botocore."""

import gzip
import json
import re
import threading
from collections import OrderedDict
from pathlib import Path
from typing import Any

import botocore.session
from botocore import xform_name
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError
from botocore.loaders import JSONFileLoader

from idwarden.aws.calls import AwsError, Call, Reply

# A client takes memory and a connection, and a sweep visits thousands of accounts.
_MOST_CLIENTS = 24
_RAW = "RawBody"
_BINARY = re.compile(rb'"BS?"')


class BotoTransport:
    def __init__(self, session: Any = None, endpoint_url: str | None = None) -> None:
        self._session = session or _new_session()
        self._endpoint_url = endpoint_url
        self._clients: OrderedDict[tuple[Any, ...], Any] = OrderedDict()
        self._lock = threading.Lock()

    def send(self, call: Call) -> Reply:
        try:
            reply: Reply = getattr(self._client(call), xform_name(call.operation))(**call.params)
        except ClientError as error:
            problem = error.response.get("Error", {})
            raise AwsError(
                problem.get("Code") or "Unknown", problem.get("Message") or "", call.operation, error.response
            ) from None
        except (ConnectionError, HTTPClientError) as error:
            raise AwsError("Unreachable", str(error), call.operation) from None
        except BotoCoreError as error:
            raise AwsError(type(error).__name__, str(error), call.operation) from None
        if call.raw:
            reply = json.loads(reply[_RAW])
        return reply

    def _client(self, call: Call) -> Any:
        key = (call.service, call.region, call.credentials, call.once, call.raw)
        with self._lock:
            if key not in self._clients:
                self._clients[key] = self._create(call)
                if len(self._clients) > _MOST_CLIENTS:
                    self._clients.popitem(last=False)
            self._clients.move_to_end(key)
            return self._clients[key]

    def _create(self, call: Call) -> Any:
        credentials = call.credentials
        client = self._session.create_client(
            call.service,
            region_name=call.region,
            endpoint_url=self._endpoint_url,
            aws_access_key_id=credentials and credentials.key,
            aws_secret_access_key=credentials and credentials.secret,
            aws_session_token=credentials and credentials.token,
            config=Config(
                retries={"mode": "standard", "total_max_attempts": 1 if call.once else 3},
                connect_timeout=5,
                read_timeout=15,
                user_agent_extra="idwarden",
                # Checking each attribute of each item is slow, and DynamoDB checks them again.
                parameter_validation=call.service != "dynamodb",
            ),
        )
        if call.raw:
            client.meta.events.register("after-call", _keep_body)
        if call.service == "dynamodb":
            client.meta.events.register("before-parse", _parse_as_json)
        return client


class _PlainLoader(JSONFileLoader):  # type: ignore[misc]
    """botocore builds its models of OrderedDicts, which are slower to load and larger than dicts."""

    def load_file(self, file_path: str) -> Any:
        if (plain := Path(f"{file_path}.json")).is_file():
            return json.loads(plain.read_bytes())
        if (packed := Path(f"{file_path}.json.gz")).is_file():
            return json.loads(gzip.decompress(packed.read_bytes()))
        return None


def _new_session() -> Any:
    session = botocore.session.get_session()
    session.get_component("data_loader").file_loader = _PlainLoader()
    return session


def _parse_as_json(response_dict: dict[str, Any], customized_response_dict: Reply, **_: Any) -> None:
    """botocore walks every attribute of every item, only to decode those that are binary."""
    if response_dict["status_code"] < 300 and not _BINARY.search(response_dict["body"]):
        customized_response_dict.update(json.loads(response_dict["body"]))
        response_dict["body"] = b"{}"


def _keep_body(http_response: Any, parsed: Reply, **_: Any) -> None:
    if http_response.status_code < 300:
        parsed[_RAW] = http_response.content
