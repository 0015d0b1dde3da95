import pickle
from pathlib import Path

import numpy as np
import pytest

from armlet.cross import wire
from armlet.runtime.feeds.inference import Output, infer


def test_records_arrive_as_themselves_and_paths_are_located():
    sent = [Output("y", np.array([1, 2], np.int64), 0.5), {"model": Path("here")}]
    output, table = wire.unpack(wire.pack(sent, locate=lambda path: f"there/{path}"))
    assert (type(output), output.reals.tolist(), table) == (Output, [0.5, 1], {"model": Path("there/here")})


@pytest.mark.parametrize("value", [print, infer, pickle.Pickler])
def test_a_message_cannot_name_code(value):
    with pytest.raises(ValueError, match="is not plain data"):
        wire.unpack(pickle.dumps(value))
