import pytest

from armlet.delegates.neon import legs
from armlet.runtime.scope import Scope
from tests.delegates.neon.layers import image, layer, random_step
from tests.delegates.neon.twins import assert_twins_agree, lowered
from tests.runtime.ops.cases import all_cases
from tests.support import graphs


@pytest.fixture
def short_legs(monkeypatch):
    monkeypatch.setattr(legs, "LEG_WORK", 16)


@pytest.mark.slow
def test_every_case_gives_the_same_bits_in_short_legs(monkeypatch):
    cut = 0
    for case in all_cases():
        model, feeds = next(case.models())
        whole = graphs.interpreter(model)
        if whole.delegation_report().partitions:
            with monkeypatch.context() as patch:
                patch.setattr(legs, "LEG_WORK", 16)
                graphs.assert_same(graphs.run(graphs.interpreter(model), feeds), graphs.run(whole, feeds), 0)
            cut += 1
    assert cut > 400


@pytest.mark.usefixtures("short_legs", "tiny_cache")
@pytest.mark.parametrize("seed", range(4))
def test_bands_go_on_from_one_leg_to_the_next(seed):
    g = graphs.Builder(seed)
    x = layer(g, "CONV_2D", image(g, (1, 20, 40, 3), "int8"), (8, 3, 3, 3))
    for _ in range(4):
        x = random_step(g, x)
    groups = lowered(g, x)
    assert any(len(group.commands) > 1 for group in groups)
    assert len(legs.split_into_legs(groups)) > len(groups)
    assert_twins_agree(g, x, threads=(1, 3))


def test_a_long_layer_is_cut_and_a_short_program_is_not():
    def leg_rows(size):
        g = graphs.Builder()
        groups = lowered(g, layer(g, "CONV_2D", image(g, (1, size, size, 64), "int8"), (64, 5, 5, 64)))
        return [[group.marks for group in leg] for leg in legs.split_into_legs(groups)]

    assert leg_rows(8) == [[[[0, 8]]]]
    assert leg_rows(80) == [[[[0, 26]]], [[[26, 53]]], [[[53, 80]]]]


@pytest.mark.usefixtures("short_legs")
@pytest.mark.parametrize("call", ["invoke", "profile"])
def test_a_run_is_cancelled_between_legs(monkeypatch, call):
    g = graphs.Builder()
    model, [[pixels]] = (
        g.model(g.add("NEG", g.add("MAX_POOL_2D", g.input((1, 9, 9, 4), low=1), filter_width=2))),
        g.feeds(1),
    )
    checks, checkpoint = [], Scope.checkpoint

    def cancel_at_the_third(scope):
        checks.append(scope)
        if len(checks) == 3 and armed:
            made.cancel()
        checkpoint(scope)

    monkeypatch.setattr(Scope, "checkpoint", cancel_at_the_third)
    armed = False
    made = graphs.interpreter(model)
    made.set_tensor(0, pixels)
    armed = True
    checks.clear()
    with pytest.raises(RuntimeError, match="cancelled"):
        getattr(made, call)()
    output = made.get_output_details()[0]["index"]
    assert not made.get_tensor(output).all()
    getattr(made, call)()
    assert made.get_tensor(output).all()
