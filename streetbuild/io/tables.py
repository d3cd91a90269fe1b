"""CSV and Parquet tables, as people and spreadsheets save them."""

import csv
import io
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.parquet import is_parquet, open_parquet
from streetbuild.io.storage import PathLike

CHUNK_ROWS = 200_000
MAX_COLUMNS = 2_000
POSITION_NAMES = {"lon": ("longitude", "lng", "long"), "lat": ("latitude",)}

_SAMPLE_CHARACTERS = 2**18
_SAMPLE_ROWS = 60
NO_VALUE = ("", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "\\n")  # noqa: RUF001
_PLAIN_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"


def read_table(path: PathLike, *, aliases: Mapping[str, Sequence[str]] = POSITION_NAMES) -> pd.DataFrame:
    """A CSV file, or a Parquet file or folder. See `iter_table`."""
    table = pd.concat(iter_table(path, aliases=aliases))
    table.attrs["path"] = storage.redact(path)
    return table


def iter_table(
    path: PathLike, *, aliases: Mapping[str, Sequence[str]] = POSITION_NAMES, chunk_rows: int = CHUNK_ROWS
) -> Iterator[pd.DataFrame]:
    """At least one chunk, with headers in lower_snake_case and `aliases` renamed to their keys.

    Every CSV cell is text, or null when blank: `numbers` converts a column. Parquet keeps its types, except that ids
    become text. The index is the row's number as a spreadsheet shows it, for messages.
    """
    with storage.reading(path, pa.ArrowException, csv.Error, pd.errors.ParserError, EOFError):
        try:
            for chunk in (_parquet_chunks if is_parquet(path) else _csv_chunks)(path, chunk_rows):
                chunk = with_aliases(chunk, aliases)
                chunk.attrs["path"] = storage.redact(path)
                yield chunk
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8' or as Parquet") from error


def header_name(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_")


def with_aliases(table: pd.DataFrame, aliases: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """For each wanted column that is absent, rename the first of its other names that is present."""
    renamed = {}
    for wanted, others in aliases.items():
        present = [name for name in (wanted, *others) if name in table.columns]
        if present:
            renamed[present[0]] = wanted
    return table.rename(columns=renamed)


def require(table: pd.DataFrame, *columns: str) -> None:
    missing = [name for name in columns if name not in table.columns]
    if missing:
        found = ", ".join(map(str, table.columns[:20]))[:300]
        raise InputError(f"{table.attrs.get('path', 'the table')} has no column {' or '.join(missing)}; it has {found}")


def refuse_rows(table: pd.DataFrame, column: str, wrong: pd.Series | np.ndarray, why: str) -> None:
    """Stop at the first wrong row, naming it and its value."""
    rows = np.flatnonzero(wrong)
    if len(rows):
        cell = table[column].iloc[rows[0]]
        value = "blank" if pd.isna(cell) else repr(str(cell)[:60])
        place = f"{table.attrs.get('path', 'the table')}, row {table.index[rows[0]]}"
        raise InputError(f"{place}: {column} is {value}, {why}")


def texts(table: pd.DataFrame, column: str) -> pd.Series:
    """A column as text, null where blank or absent. A whole number has no decimal point."""
    if column not in table.columns:
        return pd.Series(index=table.index, dtype="str")
    values = table[column]
    if pd.api.types.is_float_dtype(values) and (values.dropna() % 1 == 0).all() and not (values.abs() > 2**62).any():
        values = values.astype("Int64")
    values = values.astype("str")
    return values.where(values != "")


def ids(table: pd.DataFrame, column: str) -> pd.Series:
    """As `texts`, but an id that a spreadsheet has rounded is refused."""
    values = texts(table, column)
    rounded = values.str.fullmatch(r"\d[.,]\d+[eE]\+\d\d")
    refuse_rows(table, column, rounded, "which a spreadsheet has rounded: import the column as text")
    return values


def numbers(table: pd.DataFrame, column: str, *, strict: bool = True) -> pd.Series:
    """A column as floats, NaN where blank or absent. Text that is no number is refused, or NaN if not `strict`."""
    if column not in table.columns:
        return pd.Series(np.nan, index=table.index)
    if pd.api.types.is_numeric_dtype(table[column]):
        values = table[column].astype("float64")
    else:
        text = table[column].astype("str")
        try:
            values = _typed_numbers(table, column, text, strict) if _only_thousands(text) else _parsed(text)
        except pa.ArrowInvalid:
            values = _typed_numbers(table, column, text, strict)
    if strict:
        refuse_rows(table, column, np.isinf(values), "which is not a finite number")
    return values.where(np.isfinite(values))


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and (cell[:1] in ("\t", "\r") or cell.lstrip()[:1] in ("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    safe = table.apply(lambda cells: cells if pd.api.types.is_numeric_dtype(cells) else cells.map(as_text))
    # With this line ending, a lone carriage return in a cell is quoted too.
    storage.write_bytes(path, safe.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n").encode())


def from_arrow(batch: pa.Table, path: PathLike) -> pd.DataFrame:
    """With clean headers and ids as text: through pandas, a long integer beside a null would be rounded."""
    names = _distinct([header_name(name) for name in batch.column_names], path)
    columns = [
        column.cast(pa.string()) if pa.types.is_integer(column.type) and re.search(r"id$|^sequence$", name) else column
        for name, column in zip(names, batch.columns, strict=True)
    ]
    table = pa.table(columns, names=names).to_pandas()
    return table.assign(**{name: texts(table, name) for name in names if re.search(r"(^|_)id$", name)})


def _parsed(text: pd.Series) -> pd.Series:
    return pd.Series(pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False), index=text.index)


def _typed_numbers(table: pd.DataFrame, column: str, text: pd.Series, strict: bool) -> pd.Series:
    """Numbers with decimal commas, thousands marks, a unit sign, or words for 'no value'."""
    text = (
        text.str.normalize("NFKC").str.replace("\u2212", "-").str.replace("^['$€£ ]+|[°$€£ \u00a0]+$", "", regex=True)
    )
    if column.endswith(("_m", "_ft", "_deg")):
        text = text.str.replace(rf"(?i)(\d) *{column.rpartition('_')[2]}$", r"\1", regex=True)
    text = text.where(~text.str.lower().isin(NO_VALUE))
    spaced = text.str.fullmatch("[-+]?\\d{1,3}([ '\u2019\u00a0\u202f]\\d{3})+([.,]\\d+)?")
    text = text.mask(spaced, text.str.replace(r"[^-+\d.,]", "", regex=True))
    if text.str.contains(",", regex=False).any() or _only_thousands(text):
        mark = _decimal_mark(text) or _decimal_mark(table.head(500).astype("str").stack().astype("str"))
        if mark is None:
            unclear = text.str.fullmatch(r"[-+]?\d{1,3},\d{3}")
            if strict:
                refuse_rows(table, column, unclear, "where the comma may mark decimals or thousands: use a point")
            text = text.mask(unclear)
        thousands = "." if mark == "," else ","
        grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{mark or '.'}]\d+)?")
        text = text.mask(grouped, text.str.replace(thousands, "", regex=False)).str.replace(",", ".", regex=False)
    readable = text.str.fullmatch(_PLAIN_NUMBER)
    if strict:
        refuse_rows(table, column, text.notna() & ~readable, "which is not a number")
    return _parsed(text.where(readable).str.removeprefix("+"))


def _only_thousands(text: pd.Series) -> bool:
    """Whether every point in the column could be a thousands mark, as in 250.000."""
    pointed = text[text.str.contains(".", regex=False)]
    return len(pointed) > 0 and all(
        part.str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+").all() for part in (pointed[:9], pointed)
    )


def _decimal_mark(text: pd.Series) -> str | None:
    """The mark that some cell shows to be decimal, provided that no cell shows the other to be."""
    shown = [
        mark
        for mark, other in (",.", ".,")
        if text.str.fullmatch(
            rf"[-+]?((\d+[{mark}](\d{{1,2}}|\d{{4,}}))|((0|\d{{4,}}|\d+([{other}]\d{{3}})+)[{mark}]\d+)"
            rf"|\d{{1,3}}([{other}]\d{{3}}){{2,}})"
        ).any()
    ]
    return shown[0] if len(shown) == 1 else None


def _distinct(names: list[str], path: PathLike) -> list[str]:
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InputError(f"{path} has more than one column named {repeated[0]}")
    return [name or f"unnamed_{place}" for place, name in enumerate(names)]


def _parquet_chunks(path: PathLike, chunk_rows: int) -> Iterator[pd.DataFrame]:
    rows = 0
    for batch in open_parquet(path).batches(chunk_rows=chunk_rows):
        yield from_arrow(batch, path).set_axis(pd.RangeIndex(rows + 1, rows + 1 + len(batch)))
        rows += len(batch)


def _csv_chunks(path: PathLike, chunk_rows: int) -> Iterator[pd.DataFrame]:
    store, name = storage.filesystem(path)
    with store.open(name, "rt", encoding="utf-8-sig", newline=None, compression="infer") as file:
        separator, header_row, header, width = _layout(file.read(_SAMPLE_CHARACTERS), path)
        names = _distinct([*map(header_name, header), *[""] * (width - len(header))], path)
        last_named = max((place for place, cell in enumerate(header) if cell.strip()), default=0)
        file.seek(0)
        chunks = pd.read_csv(
            file,
            sep=separator,
            names=names,
            dtype="str",
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            chunksize=max(chunk_rows, _SAMPLE_ROWS),
        )
        for chunk in chunks:
            chunk = chunk.set_axis(chunk.index + 1).loc[header_row + 2 :].apply(lambda cells: cells.str.strip())
            chunk = chunk.where(chunk != "").dropna(how="all")
            chunk.attrs["path"] = str(path)
            for extra in names[last_named + 1 :]:
                refuse_rows(chunk, extra, chunk[extra].notna(), f"past the last header: quote cells with {separator!r}")
            # Files that were joined end to end repeat their header.
            repeats = (chunk.iloc[:, last_named] == header[last_named].strip()) & (
                chunk.iloc[:, 0] == header[0].strip()
            )
            notes = chunk.iloc[:, 0].str.startswith("# ") & chunk.iloc[:, 1:].isna().all(axis=1)
            yield chunk.loc[~repeats & ~notes, names[: last_named + 1]]


def _layout(sample: str, path: PathLike) -> tuple[str, int, list[str], int]:
    """The separator, the header's row and cells, and the widest row. Titles and notes may stand above the header."""
    if not sample.strip():
        raise InputError(f"{path} is empty")
    if "\0" in sample:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8' or as Parquet")

    def rows_by(separator: str) -> list[list[str]]:
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        return [row for _, row in zip(range(_SAMPLE_ROWS), reader, strict=False)]

    def evenness(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in rows_by(separator) if len(row) > 1)
        return widths.total(), max(widths.values(), default=0)

    separator = max(",;\t|", key=evenness)
    rows = rows_by(separator)
    width = max(map(len, rows))
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns")
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{path} has no header in its first {_SAMPLE_ROWS} rows")
    least = max(min(2, max(filled)), statistics.median_low(count for count in filled if count) - 1)
    header_row = next(place for place, count in enumerate(filled) if count >= least)
    return separator, header_row, rows[header_row], width
