import gc
import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import Established, Lab

# Whatever a test starts can reach nothing but loopback.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    CHECKPOINT_DISABLE="1",
    CDK_DISABLE_CLI_TELEMETRY="true",
    JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION="1",
)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Otherwise the collector spends much of the run walking through all that has been imported."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def unchecked_labs():
    """A new lab clears the functions' log, so the one before it is checked first."""
    labs, start = [], Lab.__init__

    def checked_start(self, **options):
        if labs:
            labs.pop().assert_nothing_failed()
        start(self, **options)
        labs.append(self)

    with mock.patch.object(Lab, "__init__", checked_start):
        yield labs


@pytest.fixture(autouse=True)
def nothing_failed(unchecked_labs):
    """Any error that a function logs fails the test, unless its lab has `failures_expected`."""
    yield
    if unchecked_labs:
        unchecked_labs.pop().assert_nothing_failed()


@pytest.fixture
def lab():
    return Established()


@pytest.fixture(params=["reset", "kept"])
def either(request):
    """A lab under each reading of how Cognito treats omitted fields."""
    return Established(cognito_omitted=request.param)
