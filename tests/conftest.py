import os
import zlib

import pytest
from hypothesis import HealthCheck, settings

from armlet.runtime import set_limits

ON_BOARD = "ARMLET_HOST_PYTHON" in os.environ  # set by `armlet test --board` and `--ssh`

# No deadlines, since emulation is slow; and the same examples in every run, so that a failure repeats.
settings.register_profile("armlet", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("armlet")


@pytest.fixture
def limits():
    """`set_limits`, for one test."""
    before = set_limits()
    yield set_limits
    set_limits(**before)


def pytest_addoption(parser):
    parser.addoption("--shard", metavar="K/N", default="1/1", help="run only the K-th of N fixed shares of the tests")
    parser.addoption("--mutants", metavar="N", type=int, default=500, help="how many damaged models tests/fuzz tries")


def pytest_collection_modifyitems(config, items):
    share, shares = map(int, config.getoption("--shard").split("/"))
    if not 1 <= share <= shares:
        raise pytest.UsageError(f"--shard {share}/{shares} names no share")

    def is_wanted(item):
        if ON_BOARD and item.get_closest_marker("host_only"):
            return False
        return zlib.crc32(item.nodeid.encode()) % shares == share - 1

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
