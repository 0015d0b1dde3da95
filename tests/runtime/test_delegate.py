import pytest

from armlet.runtime import Delegate, Interpreter, OpResolverType, load_delegate
from tests.runtime.toy_delegate import ToyDelegate, chain, declare_entry_points
from tests.support import data, graphs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colour": 1}, "Unknown option colour; the options are refuses, fails_at, name, max_delegated_partitions, "),
        ({"max_delegated_partitions": "many"}, "max_delegated_partitions is 'many', not a whole number"),
        ({"max_delegated_partitions": 1.5}, "not a whole number"),
        ({"max_delegated_partitions": None}, "not a whole number"),
        ({"min_nodes_per_partition": -1}, "min_nodes_per_partition is -1, not 0 or more"),
        ({"first_delegate_node_index": 5, "last_delegate_node_index": 4}, "last_delegate_node_index is 4, not 5 or"),
        ({"rank_by": "size"}, "rank_by is 'size', not one of work, nodes"),
        ({"require_full_delegation": "maybe"}, "not one of true, false, 1, 0"),
        ({"exclude_ops": ["WHILE", "WHALE"]}, "exclude_ops has WHALE, which is not one of .*WHILE"),
    ],
)
def test_a_bad_option_is_an_error_that_lists_the_valid_ones(options, message):
    with pytest.raises(ValueError, match=message):
        ToyDelegate(**options)


@pytest.mark.parametrize(("word", "value"), [("True", True), ("false", False), (1, True), ("0", False), (False, False)])
def test_a_flag_may_be_a_word(word, value):
    assert Delegate(require_full_delegation=word).require_full_delegation is value


@pytest.fixture
def installed(tmp_path, monkeypatch):
    lines = "my-toy = tests.runtime.toy_delegate:ToyDelegate", "broken = no_such_module:Delegate"
    declare_entry_points(tmp_path, monkeypatch, *lines)


def test_a_delegate_is_found_through_its_entry_point(installed):
    delegate = load_delegate("my-toy", {"max_delegated_partitions": "2"})
    assert (type(delegate), delegate.max_delegated_partitions) == (ToyDelegate, 2)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gpu", None, "Failed to load delegate from gpu\nThere is no delegate of that name. Give one of .*my-toy"),
        ("", None, "There is no delegate of that name"),
        ("__init__", None, "There is no delegate of that name"),
        ("broken", None, "no_such_module:Delegate, does not load"),
        ("my-toy", {"colour": "red"}, "Failed to load delegate from my-toy\nUnknown option colour"),
    ],
)
def test_a_delegate_that_cannot_load_is_a_value_error(installed, name, options, message):
    with pytest.raises(ValueError, match=message):
        load_delegate(name, options)


@pytest.mark.parametrize(
    ("given", "message"),
    [("neon", "make one with load_delegate"), (object.__new__(ToyDelegate), "ToyDelegate.__init__ must call super")],
)
def test_only_a_whole_delegate_is_accepted(given, message):
    with pytest.raises(ValueError, match=message):
        Interpreter(model_content=chain(1)[0], experimental_delegates=[given])


@pytest.mark.parametrize(
    ("names", "resolver", "places"),
    [
        ([], "AUTO", ["neon", "neon"]),
        (["toy"], "AUTO", ["toy", "neon"]),
        (["toy"], "BUILTIN_WITHOUT_DEFAULT_DELEGATES", ["toy", "numpy"]),
        (["neon"], "AUTO", ["neon", "numpy"]),
        (["neon", "toy"], "BUILTIN_REF", ["neon", "numpy"]),
    ],
)
def test_neon_takes_what_is_left_unless_it_was_given_or_turned_off(names, resolver, places):
    g = graphs.Builder()
    model = g.model(g.add("SQUEEZE", g.add("SQUEEZE", g.input([1, 2]))))
    makers = {"toy": ToyDelegate, "neon": lambda **options: load_delegate("neon", options)}
    delegates = [makers[name](last_delegate_node_index=0) for name in names]
    options = {"experimental_delegates": delegates, "experimental_op_resolver_type": OpResolverType[resolver]}
    assert [node.runs_on for node in graphs.interpreter(model, **options).delegation_report().nodes] == places


@pytest.mark.slow
@pytest.mark.parametrize("limit", [1, 2, 3])
def test_mobilenet_v2_without_add_has_as_many_partitions_as_its_limit_and_the_same_outputs(limit):
    model = data.model("mobilenet_v2_1.0_224_int8").read_bytes()
    neon = load_delegate("neon", {"exclude_ops": "ADD", "max_delegated_partitions": limit})
    interpreter = graphs.interpreter(model, experimental_delegates=[neon])
    feeds = [[graphs.Builder().random((1, 224, 224, 3), "uint8")]]
    assert len(interpreter.delegation_report().partitions) == limit
    graphs.assert_same(graphs.run(interpreter, feeds), graphs.run(graphs.interpreter(model), feeds))
