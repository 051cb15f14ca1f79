from sklearn.utils.estimator_checks import parametrize_with_checks

from botorch_causal import DrBO, OrderSearch

EXCEPTED = {
    "check_sample_weight_equivalence_on_dense_data": "it fits duplicated rows, which are refused"
}


# scikit-learn skips its array API check unless SCIPY_ARRAY_API is set.
@parametrize_with_checks(
    [OrderSearch(), DrBO(max_evals=4, n_candidates=16)], expected_failed_checks=lambda _: EXCEPTED
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
