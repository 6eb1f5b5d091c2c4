"""An MCP server on the official SDK whose results hold pictures, files, links and structured data."""

import base64
import struct
import zlib

from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.types import (
    BlobResourceContents,
    CallToolResult,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

server = MCPServer("studio")


def png(width: int) -> bytes:
    """A grey picture that is 8 pixels high."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 8, 8, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress((b"\0" + b"\x80" * width) * 8))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")


@server.tool(structured_output=False)
def draw(widths: list[int]) -> list[Image]:
    """Draws a picture of each width. A width of 0 gives a damaged one."""
    return [Image(data=png(width) if width else png(8)[:40], format="png") for width in widths]


@server.resource("studio://notes/{name}")
def note(name: str) -> str:
    return f"The note on {name} says 731."


@server.tool()
def report() -> CallToolResult:
    """Gives one part of each other kind."""
    sheet = base64.b64encode("품목,금액\n달걀,9000\n".encode()).decode()
    return CallToolResult(
        content=[
            TextContent(text="The report is ready."),
            ResourceLink(name="Eggs", uri="studio://notes/eggs", description="What eggs cost"),
            EmbeddedResource(resource=TextResourceContents(uri="studio://summary", text="All is well.")),
            EmbeddedResource(
                resource=BlobResourceContents(uri="studio://sheets/may", mime_type="text/csv", blob=sheet)
            ),
        ],
        structured_content={"total": 9000},
    )


@server.tool(structured_output=False)
def flood() -> str:
    """Gives more than a client takes."""
    return "a" * (17 << 20)


@server.tool()
def weather() -> dict[str, int]:
    """The SDK gives this both as text and as structured data."""
    return {"degrees": 21}


server.run()
