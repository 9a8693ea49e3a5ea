import math
import sys
from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gatree.data.schema import Column
from gatree.data.thresholds import format_value, threshold_between

NUMBER = Column("x")
LARGEST = sys.float_info.max
quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def microseconds(text, zone=None):
    return pd.Timestamp(text, tz=zone).value // 1000


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (3, 4, "3.5"),
        (29, 32, "30"),
        (1.9, 2.9, "2.4"),
        (0.123456, 0.187654, "0.16"),
        (0, 1e-7, "5e-08"),
        (-1, 1.2, "0"),
        (-1, -0.0, "-0.5"),
        (1, math.nextafter(1, 2), "1.0000000000000002"),
        (2**24, 2**24 + 1, "16777216.5"),
        (-1.7e308, 1.7e308, "0"),
        (1.6e308, 1.7e308, "1.65e+308"),
        (-math.inf, math.inf, "0"),
        (5, math.inf, "10"),
        (-math.inf, -5, "-10"),
        (LARGEST, math.inf, "inf"),
    ],
)
def test_a_threshold_is_a_short_decimal_near_the_middle(low, high, expected):
    assert format_value(NUMBER, threshold_between(NUMBER, low, high)) == expected


@quick
@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.booleans())
def test_a_threshold_separates_any_two_floats_and_prints_exactly(a, b, adjacent):
    low, high = sorted([a, math.nextafter(a, b) if adjacent else b])
    assume(low < high and low != LARGEST)
    threshold = threshold_between(NUMBER, low, high)
    assert low < threshold <= high
    assert math.isfinite(threshold)
    assert float(format_value(NUMBER, threshold)) == threshold


@pytest.mark.parametrize(
    ("low", "high", "zone", "expected"),
    [
        ("2020-03-04", "2020-03-05", None, "2020-03-05"),
        ("1960-03-04", "1960-03-06", None, "1960-03-05"),
        ("2020-03-20", "2020-04-15", None, "2020-04-01"),
        ("2019-06-20", "2020-09-15", None, "2020-01-01"),
        ("2020-03-04 10:20", "2020-03-04 11:50", None, "2020-03-04 11:00:00"),
        ("2020-03-04 20:00", "2020-03-05 05:00", "Asia/Kolkata", "2020-03-05 00:00:00+05:30"),
        ("2020-03-08", "2020-03-09", "America/New_York", "2020-03-09 00:00:00-04:00"),
    ],
)
def test_a_threshold_in_time_is_round_on_the_local_clock(low, high, zone, expected):
    column = Column("t", "datetime", time_zone=zone)
    threshold = threshold_between(column, microseconds(low, zone), microseconds(high, zone))
    assert format_value(column, threshold) == expected


@quick
@given(
    st.integers(-(2 * 10**15), 4 * 10**15),
    st.integers(1, 999),
    st.integers(0, 12),
    st.sampled_from([None, "UTC", "Europe/Berlin", "America/St_Johns"]),
)
def test_a_printed_time_is_exactly_the_threshold(low, gap, scale, zone):
    column, high = Column("t", "datetime", time_zone=zone), low + gap * 10**scale
    threshold = threshold_between(column, low, high)
    assert low < threshold <= high
    printed = datetime.fromisoformat(format_value(column, threshold))
    epoch = datetime.fromisoformat("1970-01-01 00:00" + ("Z" if zone else ""))
    assert printed - epoch == timedelta(microseconds=threshold)


def test_a_duration_prints_in_units():
    column = Column("wait", "duration")
    assert format_value(column, threshold_between(column, 25 * 3600e6, 27 * 3600e6)) == "1d 2h"
    assert format_value(column, -90.5e6) == "-1min 30s 500ms"
