"""The standard streams. The user's text cannot steer a terminal, and stays exact elsewhere."""

import errno
import io
import re
import sys
from typing import IO, Any, Literal, cast

from posteriori.errors import notify, plain

_UNUSUAL = re.compile(r"[^\t\n -~]+")


def standard_stream(name: Literal["input", "output"]) -> IO[bytes]:
    """Refuses one that the shell has closed."""
    stream = sys.stdin if name == "input" else sys.stdout
    if stream is None:
        raise OSError(errno.EBADF, f"The standard {name} is closed. Open it, or name a file.")
    return stream.buffer


def harmless(stream: IO[bytes]) -> IO[bytes]:
    """The stream itself or, if it is a terminal, one that spells out control characters."""
    is_terminal = isinstance(stream, io.IOBase) and stream.isatty()
    return cast(IO[bytes], _Terminal(stream)) if is_terminal else stream


class _Terminal(io.RawIOBase):
    """Takes whole characters in UTF-8."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        text = bytes(content).decode(errors="backslashreplace")
        shown = _UNUSUAL.sub(lambda match: plain(match[0]), text)
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        self._stream.write(shown.encode(encoding, "backslashreplace"))
        self._stream.flush()
        if shown != text:
            notify(
                "Characters that cannot be printed are spelled out on a terminal. For the exact "
                "text, send the output to a file."
            )
        return len(content)
