import os

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import Established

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


@pytest.fixture
def lab():
    lab = Established()
    yield lab
    lab.assert_nothing_failed()


@pytest.fixture(params=["reset", "kept"])
def either(request):
    """A lab under each reading of how Cognito treats omitted fields."""
    lab = Established(cognito_omitted=request.param)
    yield lab
    lab.assert_nothing_failed()
