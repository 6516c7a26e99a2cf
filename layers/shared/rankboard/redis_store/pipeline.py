"""Pipelines, and the tasks that let operations on different boards share their round trips."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import hiredis
from msgspec import Struct

type Command = tuple[bytes | str | int, ...]
type Address = tuple[str, int]

pack_command: Callable[[Command], bytes] = hiredis.pack_command  # type: ignore[assignment]


class CommandTemplate:
    """Packs the arguments that a frequent command always starts with only once."""

    def __init__(self, head: Command, variable_count: int) -> None:
        self.head = head
        _, _, packed_head = pack_command(head).partition(b"\r\n")
        self.packed_head = b"*%d\r\n%b" % (len(head) + variable_count, packed_head)


class Pipeline(Struct):
    """Commands for one slot, in order. `replies` ends before the first command that failed."""

    slot: int
    commands: Sequence[Command]
    replies: list[Any] = []
    error: Exception | None = None
    # Whether it was retried after a failure, and so may have run twice.
    was_resent: bool = False

    # The state of RedisClient's retries.
    ask_address: Address | None = None
    failure_count: int = 0
    last_failure: Exception | None = None
    has_missed_script: bool = False

    def get_replies(self) -> list[Any]:
        if self.error:
            raise self.error
        return self.replies


# Yields each pipeline or list of them that it needs, and is resumed with their replies or errors.
type Task[T] = Generator[Pipeline | list[Pipeline], None, T]
