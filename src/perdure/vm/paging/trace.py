"""Memory traces, read a piece at a time. refimpl/vm/paging/trace.c parses the lines."""

import contextlib
import gzip
import io
import re
import sys
import zlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from perdure.errors import BadInputError, Place
from perdure.vm.paging import library
from perdure.vm.paging.library import Pages

_PIECE = 1 << 17  # characters; also the longest line that is sure to be read
_GZIP_START = b"\x1f"
#: A number with a leading zero or a letter is not decimal.
_HEXADECIMAL_LINE = re.compile(r"^[ \t]*(0[0-9]|[0-9]*[a-f])[0-9a-f]*[ \t]*$", re.I | re.M)

_FORMS = "a line is an address such as `0x7ffd1000`, or lackey's ` L 04a16de0,8`"
_FAULTS = {
    1: ("not a memory access", f"{_FORMS}; valgrind's --log-file keeps a program's output apart"),
    2: ("not a decimal address", "if addresses without 0x are hexadecimal, give --radix 16"),
    3: ("the address is not hexadecimal", _FORMS),
    4: ("the address does not fit in 64 bits", None),
    5: ("expected a comma, then a size of at most 4096 bytes", _FORMS),
    6: ("unexpected text after the access", _FORMS),
}


@dataclass(frozen=True)
class Trace:
    path: str  # or "-" for standard input
    page_bytes: int = 4096
    data_only: bool = False
    radix: int | None = None  # of addresses without 0x; by default, as the first ones suggest

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == "-" else self.path

    def __iter__(self) -> Iterator[Pages]:
        """The pages that it touches, in order, some thousands at a time."""
        try:
            with self._opened() as text:
                yield from self._parse(text)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BadInputError(f"damaged gzip data: {error}", Place(self.name)) from error
        except OSError as error:
            raise BadInputError(f"cannot read it: {error.strerror}", Place(self.name)) from error

    @contextlib.contextmanager
    def _opened(self) -> Iterator[io.TextIOBase]:
        is_file = self.path != "-"
        with open(self.path if is_file else 0, "rb", closefd=is_file) as raw:
            data = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(_GZIP_START) else raw
            yield io.TextIOWrapper(data, "utf-8-sig", errors="replace")

    def _parse(self, text: io.TextIOBase) -> Iterator[Pages]:
        parse = library.load().perdure_trace_parse
        form = library.TraceFormat(self.page_bytes.bit_length() - 1, 0, self.data_only)
        room = array("Q", bytes(8 * (_PIECE + 1)))  # a page takes two characters or more
        lines = accesses = decimals = 0
        while piece := text.read(_PIECE):
            rest = text.readline(_PIECE)
            if len(rest) == _PIECE and not rest.endswith("\n"):
                place = Place(self.name, lines + piece.count("\n") + 1)
                raise BadInputError(f"the line has over {_PIECE:,} characters", place, _FORMS)
            piece += rest if (rest or piece).endswith("\n") else rest + "\n"
            if not accesses:
                form.radix = self.radix or (16 if _HEXADECIMAL_LINE.search(piece) else 10)
            encoded = piece.encode()
            parsed = parse(form, encoded, len(encoded), library.span(room)[0])
            if parsed.fault:
                cause, hint = _FAULTS[parsed.fault]
                line = piece.split("\n")[parsed.lines].strip()
                shown = repr(line[:60] + "..." * (len(line) > 60))
                raise BadInputError(
                    f"{cause}: {shown}", Place(self.name, lines + parsed.lines + 1), hint
                )
            lines += parsed.lines
            accesses += parsed.pages
            decimals += parsed.decimals
            yield room[: parsed.pages]
        if not accesses:
            hint = "lackey needs --trace-mem=yes, and writes to standard error"
            raise BadInputError("the trace has no accesses", Place(self.name), hint)
        if decimals and not self.radix:
            note = "addresses without 0x were read as decimal; --radix 16 reads them as hexadecimal"
            print(f"{self.name}: note: {note}", file=sys.stderr)


def windows(trace: Iterable[Pages], length: int) -> Iterator[Pages]:
    """The same pages, `length` at a time. The last window may be shorter."""
    pending = array("Q")
    for pages in trace:
        pending += pages
        whole = len(pending) - len(pending) % length
        for start in range(0, whole, length):
            yield pending[start : start + length]
        del pending[:whole]
    if pending:
        yield pending
