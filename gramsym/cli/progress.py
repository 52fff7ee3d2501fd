"""Progress of a long run, on one line of a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def showing(message: str) -> Iterator[None]:
    """Show the message while the body runs, if standard error is a terminal."""
    shown = message[:78] if sys.stderr.isatty() else ""
    print(shown, end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
