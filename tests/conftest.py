import pytest
from hypothesis import HealthCheck, settings

import bvs
from examples import UNIT_FREE, small_table

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def table():
    return small_table()


@pytest.fixture
def crime():
    return bvs.datasets.load_crime()


@pytest.fixture(params=UNIT_FREE, ids=str)
def prior(request):
    return request.param
