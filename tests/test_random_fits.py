"""Whatever the data and the parameters, a fit keeps its limits and reports the truth."""

import pytest
from random_fits import fit_and_check, random_fit


@pytest.mark.parametrize("seed", range(60))
def test_counts_limits_and_losses_agree_with_the_rows(seed):
    fit_and_check(*random_fit(seed))
