"""Talks to the real MCP server."""

import asyncio
import os

import pytest

from tests.support import PROGRAM


def converse(conversation, *flags, **options):
    """Runs `conversation(call, client)` against the real server. `call` returns all of a result's text."""

    mcp = pytest.importorskip("mcp")

    async def main():
        server = mcp.StdioServerParameters(command=str(PROGRAM), args=["mcp", *flags], env=dict(os.environ))
        identity = mcp.types.Implementation(name="test-client", version="1")
        async with mcp.Client(server, client_info=identity, **options) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                text = "\n".join(block.text for block in result.content)
                assert fails is None or result.is_error == fails, text
                return text

            await conversation(call, client)

    asyncio.run(asyncio.wait_for(main(), 200))
