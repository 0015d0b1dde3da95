import pytest

from armlet.runtime import Delegate, Interpreter, load_delegate
from tests.runtime.toy_delegate import ToyDelegate, chain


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
    metadata = tmp_path / "toy-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: toy\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[armlet.delegates]\nmy-toy = tests.runtime.toy_delegate:ToyDelegate\nbroken = no_such_module:Delegate\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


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


def test_a_name_is_not_taken_for_a_delegate():
    with pytest.raises(ValueError, match="make one with load_delegate"):
        Interpreter(model_content=chain(1)[0], experimental_delegates=["neon"])
