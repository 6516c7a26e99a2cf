"""Shortens the cold start of the score functions and the command line."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Imports leave almost no garbage, yet looking for it takes a twentieth of their time."""
    gc.disable()
    try:
        yield
    finally:
        # Otherwise the next collection would scan every object that the imports have created.
        gc.freeze()
        gc.enable()
