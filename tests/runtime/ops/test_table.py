import pytest

from armlet.runtime.ops.registry import own_ops
from tests.runtime.ops import table

pytestmark = [pytest.mark.slow, pytest.mark.host_only]


def test_every_op_has_a_case_and_the_documented_table_is_current():
    answers = table.survey()
    assert set(own_ops()) - set(answers) == set()
    assert table.PAGE.read_text(encoding="utf-8") == table.page(answers), "run `python -m tests.runtime.ops.table`"
