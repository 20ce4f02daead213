"""Standard input and output, as the MCP SDK's stdio transport takes them."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator

_LONGEST_LINE = 1 << 40  # Whatever is too long gets a refusal, not a closed stream.


class Stdio:
    """Reads and writes on the loop. The SDK's own goes to a thread and back three times a call."""

    async def __aiter__(self) -> AsyncIterator[str]:
        lines = asyncio.StreamReader(_LONGEST_LINE)
        loop = asyncio.get_running_loop()

        def feed() -> None:
            if data := os.read(0, 1 << 16):
                lines.feed_data(data)
            else:
                loop.remove_reader(0)
                lines.feed_eof()

        loop.add_reader(0, feed)
        async for line in lines:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        sys.stdout.buffer.write(text.encode())

    async def flush(self) -> None:
        sys.stdout.buffer.flush()
