"""The output file of a sweep: a CSV table that grows by whole lines, from which the sweep can resume."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from lyapcert.errors import ProblemError
from lyapcert.studies.sweep.points import Cell, csv_line, unpack


class Journal:
    """Each line ends with the problem's fingerprint and the packed point, and only those two are read back."""

    def __init__(self, file: BinaryIO, columns: Sequence[str], fingerprint: str) -> None:
        self.file, self.fingerprint = file, fingerprint
        self.header = csv_line([*columns, "problem", "certificate"]).encode()

    def read(self) -> Iterator[Any]:
        """What the whole lines hold. Once all are known to be this problem's, a cut-off last line is dropped."""
        self.file.seek(0)
        first = self.file.readline(len(self.header))
        if not self.header.startswith(first):
            raise self._foreign()
        end = len(first) if first == self.header else 0
        for line in self.file:
            if not line.endswith(b"\n"):
                break
            end += len(line)
            fields = [field.strip(b'"\r\n').decode("ascii", "replace") for field in line.rsplit(b",", 2)[1:]]
            if fields and fields[0] != self.fingerprint:
                raise self._foreign()
            try:
                content = unpack("".join(fields[1:]))
            except ValueError:
                continue
            yield content
        self.file.truncate(end)
        self.file.seek(end)
        self._write(b"" if end else self.header)

    def append(self, rows: Iterable[tuple[Sequence[Cell], str]]) -> None:
        """Add a line for each point's cells and packed certificate."""
        self._write("".join(csv_line([*cells, self.fingerprint, packed]) for cells, packed in rows).encode())

    def _write(self, content: bytes) -> None:
        self.file.write(content)
        self.file.flush()

    def _foreign(self) -> ProblemError:
        cause = f"{os.fsdecode(self.file.name)} is not the output of a sweep of this problem"
        return ProblemError(cause, None, "It was left as it is. Name another file, or delete this one.")
