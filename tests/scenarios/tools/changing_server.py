"""An MCP server on the official SDK that speaks one life cycle, and whose tools change.

Its arguments are `handshake`, `modern` or `slow`, and a port if it is to serve HTTP.
"""

import sys
import time
from typing import Any

import anyio
from mcp.server import MCPServer
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND, UNSUPPORTED_PROTOCOL_VERSION, ToolAnnotations

HAS_HANDSHAKE = sys.argv[1] == "handshake"


async def one_life_cycle(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """The SDK speaks both by itself."""
    if ctx.method == "server/discover" and HAS_HANDSHAKE:
        raise MCPError(METHOD_NOT_FOUND, "Method not found")
    if ctx.method == "initialize" and not HAS_HANDSHAKE:
        raise MCPError(UNSUPPORTED_PROTOCOL_VERSION, "Only 2026-07-28", {"supported": ["2026-07-28"]})
    return await call_next(ctx)


server = MCPServer("changing", middleware=[one_life_cycle])


async def version(ctx: Context) -> str:
    """Says which version of the protocol is in use."""
    return f"speaks {ctx.protocol_version}"


async def rename(old: str, new: str, ctx: Context) -> str:
    """Gives the tool that says the version another name."""
    server.remove_tool(old)
    server.add_tool(version, name=new)
    await (ctx.session.send_tool_list_changed() if HAS_HANDSHAKE else ctx.notify_tools_changed())
    return "renamed"


async def serve_handshake_only() -> None:
    async with stdio_server() as (reader, writer):
        await serve_loop(server._lowlevel_server, reader, writer, lifespan_state=None)


server.add_tool(version, name="first")
server.add_tool(rename)
# A client has no cause to list the tools again after this one, unless it hears the announcement.
server.add_tool(rename, name="rename_quietly", annotations=ToolAnnotations(read_only_hint=True))

if sys.argv[1] == "slow":
    # Longer than a client waits for an answer to `server/discover`.
    time.sleep(11)
if len(sys.argv) > 2:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
elif HAS_HANDSHAKE:
    anyio.run(serve_handshake_only)
else:
    server.run()
