import json
import time

import pytest

from armlet.runtime.profiler import ProfileRecord, write_chrome_trace
from tests.runtime.toy_delegate import ToyDelegate, ToyExecutable, chain, only_on
from tests.support import graphs


def test_a_profile_is_a_run_with_a_record_for_each_step_in_order():
    model, feeds = chain(1, 1, 1, 1)
    interpreter = only_on(model, ToyDelegate(refuses=[2]))
    interpreter.set_tensor(0, feeds[0][0])
    before = time.monotonic_ns()
    records = interpreter.profile()
    edges = [before, *(t for r in records for t in (r.start_ns, r.start_ns + r.duration_ns)), time.monotonic_ns()]
    assert [record[:3] for record in records] == [
        ((0, 1), ("Mix", "Mix"), "toy"),
        ((2,), ("Mix",), "numpy"),
        ((3,), ("Mix",), "toy"),
    ]
    assert edges == sorted(edges)
    graphs.assert_same([[interpreter.get_tensor(4)]], graphs.run(only_on(model), feeds[:1]))


def test_a_delegate_times_its_own_nodes_only_when_profiled(monkeypatch):
    bound = []

    def bind_timed(self, inputs, outputs, scratch):
        bound.append(inputs[0])
        return lambda: [((0, 1), 10, 5), ((2,), 15, 1), ((0, 1), 16, 4)]

    monkeypatch.setattr(ToyExecutable, "bind_timed", bind_timed)
    model, feeds = chain(1, 1, 1)
    interpreter = only_on(model, ToyDelegate())
    interpreter.invoke()
    assert not bound
    for _ in range(2):
        assert [(r.nodes, r.start_ns) for r in interpreter.profile()] == [((0, 1), 10), ((2,), 15), ((0, 1), 16)]
    assert len(bound) == 1
    interpreter.bind_tensor(0, feeds[0][0])
    interpreter.profile()
    assert bound[1].ctypes.data == feeds[0][0].ctypes.data


def test_a_profile_needs_allocated_tensors():
    interpreter = only_on(chain(1)[0])
    interpreter.resize_tensor_input(0, [9])
    with pytest.raises(RuntimeError, match="allocate_tensors"):
        interpreter.profile()


def test_a_trace_has_a_named_track_for_each_place_and_counts_microseconds_from_its_start(tmp_path):
    records = [
        ProfileRecord((0, 1), ("PAD", "CONV_2D"), "neon", 7_000_000, 2_500),
        ProfileRecord((2,), ("CUMSUM",), "numpy", 7_003_000, 500),
    ]
    write_chrome_trace(records, tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert [(e["name"], tracks[e["tid"]], e["ts"], e["dur"], e["args"]["nodes"]) for e in events if e["ph"] == "X"] == [
        ("PAD+CONV_2D", "neon", 0, 2.5, [0, 1]),
        ("CUMSUM", "numpy", 3, 0.5, [2]),
    ]
