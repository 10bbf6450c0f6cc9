"""The transport between the grader and a kernel: one line of JSON per message, over two pipes."""

import json
from contextlib import suppress
from typing import IO, Any

from missingkit.course.sandbox.errors import NotSerializable
from missingkit.course.sandbox.limits import MB

MAX_MESSAGE_BYTES = 64 * MB
MAX_BATCH_BYTES = 256 * MB  # the results of one batch, once parsed
TOO_LARGE = "Your result is too large to be checked."


def estimate_memory(line: bytes) -> int:
    """Return the approximate size in bytes of ``line`` once parsed."""
    return len(line) + 64 * (line.count(b",") + line.count(b"[") + line.count(b"{"))


def encode_message(*message: Any) -> bytes:
    line = json.dumps(message, separators=(",", ":")).encode("ascii") + b"\n"
    if len(line) > MAX_MESSAGE_BYTES or estimate_memory(line) > MAX_BATCH_BYTES:
        raise NotSerializable(TOO_LARGE)
    return line


class Channel:
    """One end of the pipes. A message is a list whose first item is its kind."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing
        self.last_message_bytes = 0

    def send(self, *message: Any) -> None:
        self.write(encode_message(*message))

    def write(self, line: bytes) -> None:
        self.outgoing.write(line)
        self.outgoing.flush()

    def receive(self) -> list[Any]:
        line = self.incoming.readline(MAX_MESSAGE_BYTES)
        self.last_message_bytes = estimate_memory(line)
        if not line.endswith(b"\n") or self.last_message_bytes > MAX_BATCH_BYTES:
            raise EOFError
        return json.loads(line)

    def close(self) -> None:
        for pipe in (self.incoming, self.outgoing):
            with suppress(OSError):
                pipe.close()
