from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from armlet.runtime.planner import ALIGNMENT, _in_order_of_time, allocate_arena, plan_arena

steps = st.integers(0, 12)
lifetimes = st.lists(st.builds(lambda size, a, b: (size, min(a, b), max(a, b)), st.integers(0, 5000), steps, steps))


def rounded(size):
    return size + -size % ALIGNMENT


@pytest.mark.parametrize("plan", [plan_arena, _in_order_of_time])
@given(lifetimes)
def test_buffers_alive_together_are_aligned_apart_and_inside_the_arena(plan, buffers):
    offsets, total = plan(buffers)
    placed = [(offset, *buffer) for offset, buffer in zip(offsets, buffers, strict=True)]
    assert all(offset % ALIGNMENT == 0 and 0 <= offset <= total - size for offset, size, _, _ in placed)
    for (a, a_size, a_first, a_last), (b, b_size, b_first, b_last) in combinations(placed, 2):
        if max(a_first, b_first) <= min(a_last, b_last):
            assert min(a + a_size, b + b_size) <= max(a, b)
    assert total <= sum(rounded(size) for size, _, _ in buffers)


@given(st.lists(st.integers(1, 5000), min_size=1))
def test_buffers_that_never_meet_share_one_place(sizes):
    assert plan_arena([(size, step, step) for step, size in enumerate(sizes)]) == (
        [0] * len(sizes),
        rounded(max(sizes)),
    )


def test_a_chain_of_layers_needs_only_its_largest_pair():
    sizes = [ALIGNMENT * size for size in (3, 8, 8, 16, 4, 8, 2, 1)]
    assert plan_arena([(size, step, step + 1) for step, size in enumerate(sizes)])[1] == 24 * ALIGNMENT


def test_an_unrolled_loop_keeps_each_turns_result_and_reuses_the_rest():
    """A search for gaps would make 10**11 comparisons here."""
    turns = 5000
    workings = [(640, step, step + 1) for step in range(2 * turns)]
    results = [(64, 2 * turn + 1, 2 * turns) for turn in range(turns)]
    assert plan_arena(workings + results)[1] == 2 * 640 + turns * 64


def test_an_arena_is_zeroed_and_aligned_or_else_refused():
    arena = allocate_arena(100)
    assert (arena.tolist(), arena.ctypes.data % ALIGNMENT) == ([0] * 100, 0)
    with pytest.raises(RuntimeError, match="which this machine cannot give"):
        allocate_arena(2**62)
