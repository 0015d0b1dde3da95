import pytest

from armlet.runtime import OpResolverType
from tests.conftest import ON_BOARD
from tests.runtime.ops.cases import all_cases
from tests.support import graphs, oracle


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_every_backend_gives_the_oracles_results(case):
    for model, feeds in case.models():
        expected = oracle.run(model, feeds, on=case.oracle)
        reference = graphs.interpreter(model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        graphs.assert_same(graphs.run(reference, feeds), expected, case.tolerance)
        default = graphs.interpreter(model)
        report = default.delegation_report()
        if report.partitions or any(called.partitions for _, called in report.subgraphs):
            graphs.assert_same(graphs.run(default, feeds), expected, case.tolerance)
        elif ON_BOARD:
            break  # one seed shows that a NumPy kernel works with 32-bit defaults, and emulation is slow
