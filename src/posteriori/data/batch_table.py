"""A batch as a table again, so that rows that were read once can be learned from many times."""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.schema import Column
from posteriori.data.table import Reader, Storage, Table
from posteriori.data.values import Distinct


class BatchTable(Table):
    """A table with all the schema's columns. Any that the batch lacks are blank."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self._schema = batch, batch.schema
        self.names = batch.schema.names
        self.n_rows = len(batch)
        self.width = len(batch.schema.kinds)
        self._distinct = {}

    @property
    def storage(self) -> Ints:
        storage = np.full(self.width, Storage.NUMBER.value, np.int8)
        storage[self._schema.positions("category")] = Storage.CATEGORICAL.value
        return storage

    def native(self, columns: Ints) -> Reader:
        numbers, numeric = self.batch.dense, self._schema.numbers
        if np.array_equal(columns, numeric):
            return lambda rows: numbers[rows]
        is_numeric = np.isin(columns, numeric)

        def read(rows: slice) -> Floats:
            block = np.full((rows.stop - rows.start, len(columns)), np.nan)
            block[:, is_numeric] = numbers[rows][:, np.searchsorted(numeric, columns[is_numeric])]
            return block

        return read

    def indicator_states(self, name: Column, rows: slice) -> Ints | None:
        """1 for a blank, 0 for a filled cell, and -1 where the batch leaves that open."""
        if (levels := self._schema.level_codes.get(name)) is None:
            return None
        codes = self.batch.codes[rows, self._schema.variable_of[name] - len(self._schema.numbers)]
        return np.where(codes < 0, -1, codes == levels.get(True, -1))

    def take(self, rows: Ints) -> Table:
        return BatchTable(self.batch.take(rows))

    def documents(self, column: int) -> list[object]:
        return list(self.batch.texts[int(np.searchsorted(self._schema.texts, column))])

    def _factorise(self, column: int) -> Distinct:
        schema = self._schema
        if schema.kinds[column] != "category":
            return Distinct.of(self.native(np.array([column]))(slice(0, self.n_rows))[:, 0])
        j = int(np.searchsorted(schema.positions("category"), column))
        first = schema.state_starts[len(schema.numbers) + j] - len(schema.lower_edges)
        codes = np.maximum(self.batch.codes[:, j] - first, -1)
        present = np.zeros(len(schema.levels[j]) + 1, bool)
        present[codes], present[-1] = True, False
        recode = present.cumsum(dtype=np.int32) - 1
        recode[-1] = -1
        return Distinct([schema.levels[j][i] for i in present.nonzero()[0].tolist()], recode[codes])
