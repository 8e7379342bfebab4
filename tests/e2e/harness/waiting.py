"""Waiting for work that happens in the background."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def eventually(probe: Callable[[], T | None], timeout: float = 60, what: str = "") -> T:
    """Calls `probe` until it returns something true, and returns that.

    A failed assertion in the probe means "not yet", and the last one is reported. The timeout is
    long on purpose: it is there to end a broken test, not to measure speed.
    """
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        failure = None
        try:
            if result := probe():
                return result
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or 'a condition'}") from failure
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
