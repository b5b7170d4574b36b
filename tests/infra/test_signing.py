"""The CLI signs for whichever service stands before the control function."""

import json
import re
from types import SimpleNamespace

import pytest
from botocore.httpsession import URLLib3Session

from idwarden.deployment.settings import Settings
from idwarden.primitives.codec import encode
from idwarden_cli.connection import Connection, SigningTransport
from idwarden_cli.errors import Failure
from idwarden_cli.sandbox.clock import VirtualClock
from idwarden_cli.sandbox.moto_bridge import offline_session
from tests.lab import HOME

GOVCLOUD_API = "https://a1b2c3d4e5.execute-api.us-gov-west-1.amazonaws.com/live/control"


def connect(monkeypatch, url, region, status=200):
    """A connection whose requests are kept instead of sent."""
    sent = []

    def send(session, request):
        sent.append(request)
        return SimpleNamespace(status_code=status, text="{}")

    monkeypatch.setattr(URLLib3Session, "send", send)
    signing = SigningTransport(offline_session())
    parameter = {"Parameter": {"Value": json.dumps(encode(Settings(HOME, region, control_url=url)))}}
    transport = SimpleNamespace(send=lambda call: parameter if call.service == "ssm" else signing.send(call))
    return Connection(transport, VirtualClock(), region), sent


@pytest.mark.parametrize(
    ("url", "region", "service"),
    [
        ("https://abcdef.lambda-url.eu-west-1.on.aws/", "eu-west-1", "lambda"),
        (GOVCLOUD_API, "us-gov-west-1", "execute-api"),
        ("https://a1b2c3d4e5.execute-api.cn-north-1.amazonaws.com.cn/live/control", "cn-north-1", "execute-api"),
    ],
)
def test_a_command_is_signed_for_the_service_in_its_url(monkeypatch, url, region, service):
    connection, sent = connect(monkeypatch, url, region)
    connection.control("pause")
    [request] = sent
    assert (request.method, request.url) == ("POST", url)
    assert re.search(rf"Credential=sandbox/\d+/{region}/{service}/aws4_request", request.headers["Authorization"])


@pytest.mark.parametrize("status", [503, 504])
def test_a_command_that_outlasts_api_gateway_may_still_take_effect(monkeypatch, status):
    connection, _ = connect(monkeypatch, GOVCLOUD_API, "us-gov-west-1", status)
    with pytest.raises(Failure, match="may still take effect"):
        connection.control("replay")
