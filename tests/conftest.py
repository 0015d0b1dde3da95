import os
import zlib

import pytest
from hypothesis import HealthCheck, settings

ON_BOARD = "ARMLET_HOST_PYTHON" in os.environ  # set by `armlet test --board` and `--ssh`

# No deadlines, since emulation is slow; and the same examples in every run, so that a failure repeats.
settings.register_profile("armlet", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("armlet")


def pytest_addoption(parser):
    parser.addoption("--shard", metavar="K/N", default="1/1", help="run only the K-th of N fixed shares of the tests")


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
