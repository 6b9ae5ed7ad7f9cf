"""Reads and checks class labels and row weights."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.data.categories import Categories, count_occurrences
from posteriori.data.frames import FrameTable
from posteriori.data.inputs import as_array
from posteriori.data.notations import BLANK_TEXTS
from posteriori.data.table import ArrayTable, Table
from posteriori.data.values import as_level, is_boolean
from posteriori.errors import DataError, listing, notify, shorten

_LIGHTEST, _HEAVIEST = 1e-100, 1e18  # leaves room for sums of weighted squares
_SORTED_ROWS = 2000  # for so few, sorting is quicker than setting up the search for levels
_FEW_CLASSES = 50


@dataclass(frozen=True)
class Labels:
    """The sorted classes, and each row's position among them; -1 is blank."""

    classes: Array
    codes: Ints

    def take(self, rows: Ints | Bools) -> "Labels":
        """Only these rows, none of them blank, and only their classes."""
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.classes)) > 0
        if present.all():
            return Labels(self.classes, codes)
        return Labels(self.classes[present], (np.cumsum(present) - 1).astype(np.int32)[codes])

    def sizes(self, rows: Any = slice(None)) -> Counter[Any]:
        """How many of these rows each class has."""
        counts = count_occurrences(self.codes[rows], len(self.classes))
        return Counter(dict(zip(self.classes.tolist(), counts.tolist(), strict=True)))

    def respelled(self, spellings: Mapping[str, str]) -> "Labels":
        """With these labels in the place of their other spellings."""
        if not spellings or spellings.keys().isdisjoint(labels := self.classes.tolist()):
            return self
        spelled = np.array(
            [spellings.get(label, label) for label in labels], self.classes.dtype.kind
        )
        classes, places = np.unique(spelled, return_inverse=True)
        return Labels(classes, np.append(places, -1).astype(np.int32)[self.codes])


def read_labels(y: Any, n_jobs: int | None = 1, known_classes: Collection[Any] = ()) -> Labels:
    """Labels from a list, an array or a series. They keep their type, but bytes are decoded.

    An empty string and a spreadsheet's error such as #N/A are blanks, as they are in a file. A
    model from an older file may have one as a known class.
    """
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu" and len(y) <= _SORTED_ROWS:
        classes = np.unique(y)
        return Labels(classes, classes.searchsorted(y).astype(np.int32))
    table, dtype = _as_column(y)
    categories = Categories(table, np.array([0]), n_jobs)
    found = [as_level(v) if isinstance(v, bytes) else v for v in categories.values[0]]
    values = [v for v in found if not _is_blank_text(v) or v in known_classes]
    families = {_family(value) for value in values}
    if len(families) > 1:
        examples = {_family(value): value for value in values}.values()
        raise DataError(
            f"The labels mix types, such as {listing(examples)}. Make them all of one type."
        )
    if families == {"numbers"}:
        fractions = [value for value in values if not float(value).is_integer()]
        if fractions:
            raise DataError(
                f"Unknown label type: continuous. The labels include {listing(fractions, 3)}. "
                "A classifier needs classes: whole numbers, strings or booleans."
            )
    plain = np.array(values, dtype if dtype.kind != "O" or families == {"strings"} else None)
    classes, positions = np.unique(plain, return_inverse=True)
    codes = positions.tolist()
    if len(values) < len(found):
        code_of = dict(zip(values, codes, strict=True))
        codes = [code_of.get(value, -1) for value in found]
    return Labels(classes, categories.reader([codes])(slice(0, table.n_rows))[:, 0])


def _is_blank_text(label: Any) -> bool:
    return isinstance(label, str) and label.strip() in BLANK_TEXTS


def check_classes(classes: Array, n_rows: int, name: str | None) -> None:
    """Refuses a target that is a quantity, such as a price, and points out one that may be."""
    if len(classes) <= _FEW_CLASSES:
        return
    target, are_mostly_single = "y" if name is None else repr(name), len(classes) > n_rows / 2
    evidence = f"it has {len(classes):,} different values in {n_rows:,} rows"
    if not _have_gaps(classes):
        if are_mostly_single:
            notify(f"The target {target} may hold names or keys, not classes: {evidence}.")
        return
    evidence += (
        f", from {int(classes[0]):,} to {int(classes[-1]):,}. Cut it into a few bands, or use a "
        "regression model. If the numbers do name classes, write them as words, such as "
        f"'class {int(classes[0])}'."
    )
    if are_mostly_single:
        raise DataError(f"The target {target} looks like a quantity, not a class: {evidence}")
    notify(f"The target {target} may be a quantity, not a class: {evidence}")


def _have_gaps(classes: Array) -> bool:
    """Whether they are numbers that do not count up, as codes do. Some codes may have no rows."""
    return classes.dtype.kind in "iuf" and int(classes[-1]) - int(classes[0]) > 1.25 * len(classes)


def label_name(y: Any) -> str | None:
    """What the labels are called: their column, or their series."""
    name = getattr(y, "name", None) if hasattr(y, "to_frame") else y
    return name if isinstance(name, str) else None


def _as_column(y: Any) -> tuple[Table, np.dtype[Any]]:
    is_known = isinstance(y, nw.Series | np.ndarray)
    series = y if is_known else nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        table: Table
        table = frame = FrameTable(series.alias("y").to_frame())
        dtype = np.dtype(object)  # NumPy's type for strings is as wide as the first label only
        if series.dtype != nw.String:
            first = frame.frame["y"].drop_nulls().head(1).to_numpy()
            dtype = dtype if first.dtype.kind in "SU" else first.dtype
    else:
        array = as_array(y)
        if array.ndim == 2 and array.shape[1] == 1:
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        elif array.ndim != 1:
            raise DataError(f"y should be a 1d array of labels, but its shape is {array.shape}.")
        array = array.astype(object) if array.dtype.kind == "S" else array
        dtype, table = array.dtype, ArrayTable(array.reshape(-1, 1))
    if dtype.kind not in "biufUOT":
        raise DataError(f"Labels are whole numbers, strings or booleans, not {dtype}.")
    return table, np.dtype(object) if dtype.kind == "T" else dtype


def _family(label: Any) -> str:
    if isinstance(label, str):
        return "strings"
    if is_boolean(label):
        return "booleans"
    if isinstance(label, int | float | np.integer | np.floating):
        return "numbers"
    raise DataError(f"Labels are whole numbers, strings or booleans, not {shorten(label)}.")


def unite_classes(ours: Array, theirs: Array) -> Array:
    """The sorted labels of both, in the type of the first where that holds them all."""
    if not len(ours) or not len(theirs):
        return ours if len(ours) else theirs
    if _family(ours[0]) != _family(theirs[0]):
        raise DataError(
            f"The model's labels are {_family(ours[0])} ({listing(ours.tolist())}), but the new "
            f"ones are {_family(theirs[0])} ({listing(theirs.tolist())}). Convert the new ones."
        )
    united = np.array(sorted({*ours.tolist(), *theirs.tolist()}), object)
    if ours.dtype.kind == "U":
        return united.astype(str)
    try:
        same_type = united.astype(ours.dtype)
    except OverflowError:
        return np.array(united.tolist())
    return same_type if (same_type == united).all() else np.array(united.tolist())


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """One finite weight of 0 or more for each row."""
    if sample_weight is None:
        return None
    try:
        is_series = isinstance(sample_weight, nw.Series)
        weights = np.asarray(sample_weight.to_numpy() if is_series else sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError("sample_weight must hold numbers, one for each row.") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise DataError(f"sample_weight has the shape {weights.shape}, but X has {n_rows:,} rows.")
    valid = (weights >= 0) & (weights <= _HEAVIEST)
    if not valid.all():
        row = int(np.argmin(valid))
        raise DataError(
            f"sample_weight is {weights[row]} in row {row}. Weights count as repeated rows, so "
            f"they cannot be negative, blank or above {_HEAVIEST:g}."
        )
    if 0 < weights.max(initial=0) < _LIGHTEST:
        raise DataError(f"Every sample_weight is below {_LIGHTEST:g}. Scale them up.")
    return np.ascontiguousarray(weights)
