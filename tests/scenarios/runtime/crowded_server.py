"""An MCP server with more tools than a provider takes, whose schemas have a choice at the top."""

import json
import sys
from typing import Any

SCHEMA = {
    "type": "object",
    "oneOf": [
        {"properties": {"page": {"type": "string"}, "tags": {"type": "array"}}, "required": ["page"]},
        {"properties": {"$filter": {"type": "string"}}, "required": ["$filter"]},
    ],
}


def result(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "crowded", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": f"tool_{n:03}", "description": "Finds.", "inputSchema": SCHEMA} for n in range(200)]}
    return {"content": [{"type": "text", "text": f"{params.get('name')} got {params['arguments']['page']}"}]}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        answer = result(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer}), flush=True)
