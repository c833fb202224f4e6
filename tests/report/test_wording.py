import pytest

from axqua.report.wording import listed, number


@pytest.mark.parametrize(
    ("value", "resolution", "text"),
    [
        (0.123456, None, "0.123"),
        (817.2345, 0.04, "817.235"),
        (0.123456, 0.5, "0.123"),
        (3.14159e-6, None, "3.14e-06"),
        (40123.4, None, "40123"),
        (-0.05, None, "-0.0500"),
        (0.0, 1, "0"),
        (7, None, "7"),
        (None, None, "n/a"),
    ],
)
def test_a_number_has_the_digits_that_its_interval_needs(value, resolution, text):
    assert number(value, resolution) == text


def test_a_long_list_is_cut_with_a_count():
    assert [listed(list("abcd")[:count], most=3) for count in (1, 2, 4)] == ["a", "a and b", "a, b, c and 1 more"]
