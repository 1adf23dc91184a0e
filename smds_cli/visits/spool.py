"""Columns that are built piece by piece, and move to nameless files when they outgrow memory."""

import tempfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from smds_cli.exceptions import InputError
from smds_cli.model import Array, Columns


class Spool:
    def __init__(self, types: Mapping[str, Any], most_bytes_each: int) -> None:
        self.types = types
        self._columns = {name: _Column(kind, most_bytes_each) for name, kind in types.items()}

    def append(self, rows: Columns) -> None:
        for name, column in self._columns.items():
            column.append(rows[name])

    def columns(self) -> Columns:
        return {name: column.array() for name, column in self._columns.items()}


class _Column:
    def __init__(self, kind: Any, most_bytes: int) -> None:
        self._kind, self._room = kind, most_bytes
        self._pieces: list[Array] = [np.empty(0, kind)]
        self._file: IO[bytes] | None = None

    def append(self, values: Array) -> None:
        self._pieces.append(values.astype(self._kind, copy=False))
        self._room -= self._pieces[-1].nbytes
        if self._room < 0:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (mapped below)
                self._file.writelines(np.ascontiguousarray(piece).data for piece in self._pieces)
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"cannot write to the temporary folder: {error.strerror}."
                ) from None
            self._pieces = []

    def array(self) -> Array:
        if self._file is None:
            return np.concatenate(self._pieces)
        with self._file:
            return np.asarray(np.memmap(self._file, self._kind, "r+"))
