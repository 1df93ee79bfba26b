"""The output file of a sweep: a CSV table that grows by whole lines, from which the sweep can resume."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

from lyapcert.errors import ProblemError
from lyapcert.studies.sweep.points import Cell, csv_line, unpack


class Layout(NamedTuple):
    """The columns of a file's table, and the fingerprint of the problem on each of its lines."""

    columns: Sequence[str]
    fingerprint: str

    def header(self) -> bytes:
        """The first line."""
        return csv_line([*self.columns, "problem", "certificate"]).encode()


class Journal:
    """Each line ends with the problem's fingerprint and the packed point, and only those two are read back.

    A file keeps the layout that its header shows. A new file gets the first of the layouts.
    """

    def __init__(self, file: BinaryIO, layouts: Sequence[Layout]) -> None:
        self.file = file
        file.seek(0)
        first = file.readline(max(len(layout.header()) for layout in layouts))
        fitting = [layout for layout in layouts if layout.header().startswith(first)]
        if not fitting:
            raise self._foreign()
        self.layout = fitting[0]
        self._header_end = len(first) if first == self.layout.header() else 0

    def read(self) -> Iterator[Any]:
        """What the whole lines hold. Once all are known to be this problem's, a cut-off last line is dropped."""
        end = self._header_end
        for line in self.file:
            if not line.endswith(b"\n"):
                break
            end += len(line)
            fields = [field.strip(b'"\r\n').decode("ascii", "replace") for field in line.rsplit(b",", 2)[1:]]
            if fields and fields[0] != self.layout.fingerprint:
                raise self._foreign()
            try:
                content = unpack("".join(fields[1:]))
            except ValueError:
                continue
            yield content
        self.file.truncate(end)
        self.file.seek(end)
        self._write(b"" if end else self.layout.header())

    def append(self, rows: Iterable[tuple[Mapping[str, Cell], str]]) -> None:
        """Write a line for each point, from its cells by column and its packed form."""
        columns, fingerprint = self.layout
        lines = (csv_line([*(cells[name] for name in columns), fingerprint, packed]) for cells, packed in rows)
        self._write("".join(lines).encode())

    def _write(self, content: bytes) -> None:
        self.file.write(content)
        self.file.flush()

    def _foreign(self) -> ProblemError:
        cause = f"{os.fsdecode(self.file.name)} is not the output of a sweep of this problem"
        return ProblemError(cause, None, "It was left as it is. Name another file, or delete this one.")
