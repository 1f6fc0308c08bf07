"""Times such as 08042021 or 04.2021, which sort wrongly as numbers."""

import numpy as np
import polars as pl

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.tables.cells.column import DigitLayout, extremes

_YEAR = r"((?:1[89]|20)\d\d)"
# Each has its number of digits, their pattern, and the same date with marks. Day and month may be swapped.
LAYOUTS: dict[DigitLayout, tuple[int, str, str]] = {
    "mm.yyyy": (6, rf"(\d\d){_YEAR}", "$2-$1-01"),
    "mmyyyy": (6, rf"(\d\d){_YEAR}", "$2-$1-01"),
    "ddmmyy": (6, r"(\d\d)(\d\d)(\d\d)", "$1-$2-$3"),
    "ddmmyyyy": (8, rf"(\d\d)(\d\d){_YEAR}", "$1-$2-$3"),
    "ddmmyyyyhhmm": (12, rf"(\d\d)(\d\d){_YEAR}(\d\d)(\d\d)", "$1-$2-$3 $4:$5"),
}


def with_marks(numbers: Floats, layout: DigitLayout) -> pl.Series:
    """The numbers spelled as dates usually are; null for those that don't fit."""
    width, pattern, marked = LAYOUTS[layout]
    digits = pl.Series(_digits(numbers, layout), nan_to_null=True).cast(pl.Int64, strict=False)
    text = digits.cast(pl.String).str.zfill(width).str.extract(f"^{pattern}$", 0)
    return text.str.replace(pattern, marked)


def find_layout(values: Floats, *, padded: bool) -> DigitLayout | None:
    """The layout in which these numbers are dates; None for plain numbers.

    `padded` says that some were written with a zero in front.
    """
    distinct = np.unique(values[~np.isnan(values)])
    for layout, (width, _, _) in LAYOUTS.items():
        digits = _digits(distinct, layout)
        digits = digits[(digits >= 10 ** (width - 2)) & (digits < 10**width)].astype(np.int64)
        dates = digits[_possible(digits, layout)]
        # A few typing errors are reported as such, and don't make numbers of the rest.
        if len(dates) > max(1, 0.9 * len(distinct)) and _unlike_a_count(dates, layout, padded):
            return layout
    return None


def lack_a_part(values: Floats) -> bool:
    """Whether the numbers are like 08.04 or 04.21: days or months, then a short run of months or years."""
    low, high = extremes(values)
    if not 1 < low < high < 32:
        return False
    hundredths = np.unique(values[~np.isnan(values)] * 100).round(6)
    first, second = (np.unique(part) for part in np.divmod(hundredths, 100))
    run = 1 < len(second) <= 40 and second[0] >= 1 and (np.diff(second) == 1).all()
    return bool(run and len(first) > 3 and min(first[-1], second[-1]) <= 12)


def _digits(numbers: Floats, layout: DigitLayout) -> Floats:
    digits = (numbers * 10_000).round(6) if layout == "mm.yyyy" else numbers
    return np.where(digits == np.rint(digits), digits, np.nan)


def _possible(digits: Ints, layout: DigitLayout) -> Bools:
    """Which numbers could be dates, in the order of day and month that suits most of them."""
    width = LAYOUTS[layout][0]
    a, b, c = (digits // 10 ** (width - at) % 100 for at in (2, 4, 6))

    def fits(day: Ints | int, month: Ints) -> Bools:
        return (day >= 1) & (day <= 31) & (month >= 1) & (month <= 12)

    if layout == "ddmmyy":
        return max(fits(a, b), fits(b, a), fits(c, b), key=np.count_nonzero)
    if width == 6:
        return fits(1, a) & np.isin(b, (18, 19, 20))
    return max(fits(a, b), fits(b, a), key=np.count_nonzero) & np.isin(c, (18, 19, 20))


def _unlike_a_count(dates: Ints, layout: DigitLayout, padded: bool) -> bool:
    """Whether the dates are unlike a run of day numbers, such as 41001 to 41299, which can pass for dates."""
    if layout != "ddmmyy":
        year_and_clock = 10 ** max(4, LAYOUTS[layout][0] - 4)
        return len(np.unique(dates // year_and_clock)) > 1
    last = np.unique(dates % 100)
    if dates[0] >= 1900_00 and dates[-1] < 2100_00 and (last[0] == 1 or last[-1] <= 12):
        return False  # a year and its month or week, which sort as they should
    if padded or dates[0] // 10_000 < dates[-1] // 10_000:
        return True
    # A count's last two digits take any value, and years or days keep to a few.
    share = (101 - np.diff(last, append=last[0] + 100).max()) / 100
    hundreds = len(np.unique(dates // 100))
    return bool(hundreds * share ** (hundreds - 1) < 0.01)
