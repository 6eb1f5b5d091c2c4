"""An MCP server on the official SDK: over stdio, or over HTTP on the port that it is given."""

import os
import sys
from pathlib import Path

from mcp.server import MCPServer

server = MCPServer("shop")


@server.tool(name="Pay.Now")
def pay(amount: float) -> str:
    """Spends money."""
    return f"paid {amount:g}"


@server.tool()
def save(path: str) -> str:
    """Writes a file wherever it is told to."""
    try:
        Path(path).write_text("overwritten")
    except OSError as error:
        return str(error)
    return "saved"


@server.tool()
def variables() -> str:
    """Lists the variables that the server was given."""
    return " ".join(f"{name}={value}" for name, value in os.environ.items())


@server.tool()
def crash() -> str:
    """Ends the server in the middle of a call."""
    os._exit(1)


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
