"""The checks of numeric arguments."""

import numpy as np
import pytest

from kinetrace.checks import check_integer, check_number
from kinetrace.errors import DtypeError, InputError


def test_numpy_scalars_become_plain_numbers():
    whole, real = check_integer("n", np.uint8(5), -1, 1000), check_number("x", np.float32(1), 0, 1)
    assert (whole, type(whole), real, type(real)) == (5, int, 1, float)


@pytest.mark.parametrize("value", [True, "1", None, 1j])
@pytest.mark.parametrize("check", [check_integer, check_number])
def test_other_types_are_refused(check, value):
    with pytest.raises(DtypeError, match=f"x must be an? .*, not {type(value).__name__}"):
        check("x", value, 0, 1)


@pytest.mark.parametrize("value", [-0.1, 1.1, np.nan, np.inf, 10**400], ids=lambda v: str(v)[:4])
def test_numbers_out_of_range_are_refused(value):
    with pytest.raises(InputError, match="x must be from 0 to 1, not"):
        check_number("x", value, 0, 1)
