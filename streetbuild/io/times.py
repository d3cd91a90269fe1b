"""Capture times, as tables spell them."""

import pandas as pd

from streetbuild.io import tables

DTYPE = "datetime64[ms, UTC]"

_CLOCKS = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S.%f", "")


def times(table: pd.DataFrame, column: str) -> pd.Series:
    """A column as UTC times, NaT where blank or absent. A time with no zone is taken as UTC."""
    if column not in table.columns:
        return pd.Series(pd.NaT, index=table.index, dtype=DTYPE)
    if pd.api.types.is_datetime64_any_dtype(table[column]):
        return pd.to_datetime(table[column], utc=True).astype(DTYPE)
    text = tables.texts(table, column)
    counted = text.str.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?")
    found = _parsed(text.mask(counted), "ISO8601")
    if counted.any():
        count = text.where(counted).astype("float64")
        milliseconds = count.where(count > 1e11, count * 1000).round()
        found = found.fillna(pd.to_datetime(milliseconds, unit="ms", utc=True).astype(DTYPE))
    rest = text.where(found.isna() & ~text.str.lower().isin(tables.NO_VALUE))
    if rest.notna().any():
        found = found.fillna(_local_spellings(table, column, rest))
    return found


def _parsed(text: pd.Series, layout: str) -> pd.Series:
    return pd.to_datetime(text, format=layout, utc=True, errors="coerce").astype(DTYPE)


def _local_spellings(table: pd.DataFrame, column: str, text: pd.Series) -> pd.Series:
    def read_as(*dates: str) -> pd.Series:
        found = pd.Series(pd.NaT, index=text.index, dtype=DTYPE)
        for layout in (date + clock for date in dates for clock in _CLOCKS):
            found = found.fillna(_parsed(text.where(found.isna()), layout))
        return found

    plain = ("%Y:%m:%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")
    readings = read_as(*plain, "%d/%m/%Y", "%d-%m-%Y"), read_as(*plain, "%m/%d/%Y", "%m-%d-%Y")
    best, other = sorted(readings, key=lambda found: -found.count())
    fix = "write it as 2024-02-01T13:30:00"
    tables.refuse_rows(table, column, text.notna() & best.isna(), f"which is not a time: {fix}")
    if other.count() == best.count():
        tables.refuse_rows(table, column, text.notna() & (best != other), f"where day or month may be first: {fix}")
    return best
