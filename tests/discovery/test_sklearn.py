from sklearn.utils.estimator_checks import parametrize_with_checks

from botorch_causal import DrBO, OrderSearch


# No check is excepted. scikit-learn skips its array API check unless SCIPY_ARRAY_API is set.
@parametrize_with_checks([OrderSearch(), DrBO(max_evals=4, n_candidates=16)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
