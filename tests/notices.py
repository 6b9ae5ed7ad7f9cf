"""The notices that some tests' data gives. Any notice that a test does not name fails it."""

import pytest

ALIKE = "differ only in case, spaces"
BEYOND = "how early or late other dates are"
COPIES = "rows look like copies of"
DRIFTING = "has made room for further rows"
EARLY_CHOICE = "were fixed from only"
EMPTY_CLASS = "has no values in the column"
EMPTY_ROW = "in which every cell is empty"
EXTRA_COLUMN = "which the first fit lacked"
FAR = "lie far from the training data"
FLAT = "about the class frequencies"
HEADER = "was taken for the header"
IDENTIFIER = "it is an identifier"
IMPOSSIBLE = "that no class allows"
KEPT_AS_VALUE = "Kept .* as a value"
MIXED = "mixes numbers and words"
NEAR_KEYS = "and the model stores them all"
NEW_LEVEL = "The model has not seen"
NOT_BELL_SHAPED = "takes numbers to be bell-shaped"
NOT_UNICODE = "is not Unicode"
NO_ANSWER = "A row gets (NULL|NaN)"
NO_ARC = "No arc to or from the class"
NO_EVIDENCE = "so it is no evidence"
ONE_CLASS = "Calibration takes held-out rows of two"
OUTGROWN = "would do better if it were fitted again"
PLACEHOLDER = "lies far from all other values"
READ_AS_BLANK = "Read .* as blank"
RESPELLED = "Read .* as .* in (column|the labels)"
ROWS_WITH_BLANKS = "work out the training rows that have blanks"
SEPARATES = "tells classes apart without a single exception"
SHEET = "Read the sheet"
TELLING_BLANKS = "tells something about the class"
UNLABELLED = "with a blank in the target column"
UNSEEN = "has seen none of the values"
UNUSED_TEXT = "which this model cannot use"


def may_give(*notices):
    """Marks a test whose data gives these notices in some of its cases, beside its subject."""
    filters = [f"ignore:.*{notice}:posteriori.DataWarning" for notice in notices]
    return pytest.mark.filterwarnings(*filters)
