"""No test may reach a real service, or use the developer's cluster or credentials."""

import os

import pytest

for name in [name for name in os.environ if name.startswith("AWS_") or name == "RAY_ADDRESS"]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
)


@pytest.fixture(scope="session")
def shared_ray():
    """One private Ray for every test that asks for it. `ray_session()` then joins it and leaves it running."""
    from streetbuild.pipeline.cluster import ray_session

    with ray_session():
        yield
