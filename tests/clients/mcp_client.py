"""Does each of the MCP server's jobs through the official client, and prints the results. Usage: mcp_client.py ARTICLE

The address and the token are in GUILDHALL_URL and GUILDHALL_TOKEN.
"""

import asyncio
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from mcp import Client
from mcp.client.oauth import BearerAuth
from mcp.types import TextContent


async def jobs(mode: str, article: str) -> dict[str, str]:
    auth = BearerAuth(os.environ["GUILDHALL_TOKEN"])
    async with Client(os.environ["GUILDHALL_URL"], auth=auth, mode=mode) as client:

        async def call(tool: str, fails: bool = False, **arguments: Any) -> str:
            result = await client.call_tool(tool, arguments)
            text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
            assert result.is_error == fails, f"{tool}: {text}"
            return text

        asked = await call("ask_agent", message="안녕", conversation=mode)
        return {
            "version": client.protocol_version,
            "asked": asked,
            "found": await call("search_memory", query="출시일"),
            "explained": await call("explain_message", message=re.findall(r"api:\w+", asked)[0]),
            "scored": await call("score_article", text=article),
            "workflows": await call("list_workflows"),
            "ran": await call("run_workflow", name="greet", inputs={"name": "Mina"}),
            "refused": await call("run_workflow", fails=True, name="greet"),
        }


if __name__ == "__main__":
    text = Path(sys.argv[1]).read_text(encoding="utf-8")
    print(json.dumps({mode: asyncio.run(jobs(mode, text)) for mode in ["auto", "legacy"]}))
