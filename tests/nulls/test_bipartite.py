import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.reference import bipartite_probabilities
from triads_cli.nulls.binary import fit_bipartite


def probabilities(matrix):
    return bipartite_probabilities(fit_bipartite(matrix).multipliers.terms, len(matrix))


@given(st.lists(st.integers(0, 8), min_size=1, max_size=8).filter(any))
def test_a_nested_matrix_is_its_own_null_model(lengths):
    matrix = np.arange(8) < np.array(lengths)[:, None]
    assert (probabilities(matrix) == matrix).all()


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7)), st.booleans(), st.booleans())
def test_full_and_empty_rows_and_columns_fit_exactly(core, is_row_full, is_transposed):
    matrix = np.pad(core, ((0, 1), (0, 1)), constant_values=((0, is_row_full), (0, not is_row_full)))
    matrix = matrix.T if is_transposed else matrix
    fitted = probabilities(matrix)
    assert (fitted[-1] == matrix[-1]).all()
    assert (fitted[:, -1] == matrix[:, -1]).all()
    for axis in (0, 1):
        np.testing.assert_allclose(fitted.sum(axis), matrix.sum(axis), atol=1e-8)
