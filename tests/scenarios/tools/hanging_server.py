"""An MCP server that hangs when asked to: whole, or only in its tools. With an argument it never starts."""

import json
import os
import sys
import time
from typing import Any

# Each level refers twice to the next, so checking a call against it takes 2^60 steps.
LEVELS: dict[str, Any] = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}
LEVELS["60"] = {"type": "array", "items": {"type": "integer"}}
SCHEMA = {
    "type": "object",
    "properties": {"costly": {"$ref": "#/$defs/0"}, "cheap": {"$ref": "#/$defs/60"}},
    "$defs": LEVELS,
}


def result(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "hanging", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        plain = [{"name": name, "inputSchema": {"type": "object"}} for name in ("pid", "freeze", "ignore")]
        return {"tools": [*plain, {"name": "nested", "inputSchema": SCHEMA}]}
    return {"content": [{"type": "text", "text": f"pid={os.getpid()};"}]} if method == "tools/call" else {}


for line in sys.stdin:
    request = json.loads(line)
    given = request.get("params") or {}
    if given.get("name") == "freeze":
        time.sleep(120)
    if "id" in request and given.get("name") != "ignore" and len(sys.argv) == 1:
        answer = result(request["method"], given)
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer}), flush=True)
