import numpy as np

from tests.runtime.ops.cases import case

WORDS, NUMBERS = np.array([b"the", b"a", b"parrot", b"a"]), np.array([7, -1, 2**40, 5], np.int64)


@case(direction="words numbers", seeds=1, oracle="litert")
def hashtable(g, direction):
    keys, values = (WORDS, NUMBERS) if direction == "words" else (NUMBERS, WORDS)
    types = {"key_dtype": keys.dtype.type, "value_dtype": values.dtype.type}

    def fill(s):
        table = s.add("HASHTABLE", table_id=3, **types)
        return s.add("HASHTABLE_IMPORT", table, s.constant(keys[:3]), s.constant(values[:3]), outputs=[])

    g.add("CALL_ONCE", init_subgraph_index=g.subgraph(fill), outputs=[])
    table = g.add("HASHTABLE", table_id=3, **types)
    wanted = g.input((2, 2), keys.dtype.type, values=[*keys[:3], b"b" if direction == "words" else 4])
    return g.add("HASHTABLE_FIND", table, wanted, g.constant(values[3:])), g.add("HASHTABLE_SIZE", table)
