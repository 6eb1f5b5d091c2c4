"""A suite's tools as an MCP server, and the scripted model, on one loopback port."""

import json
import socket
import threading
import uuid
from typing import Any

import uvicorn
from case import Case
from mcp import types
from mcp.server.lowlevel import Server
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


class Servers:
    case: Case

    def __init__(self, functions: list[Any]) -> None:
        self.tools = [
            types.Tool(name=it.name, description=it.description, input_schema=it.parameters.model_json_schema())
            for it in functions
        ]
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = Server("dojo", on_list_tools=self.list_tools, on_call_tool=self.call_tool)
        model = Route("/v1/chat/completions", self.complete, methods=["POST"])
        app = server.streamable_http_app(json_response=True, custom_starlette_routes=[model])
        web = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        threading.Thread(target=web.run, args=([listener],), daemon=True).start()

    async def list_tools(self, _context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self.tools)

    async def call_tool(self, _context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        text, is_error = self.case.run(params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)

    async def complete(self, request: Request) -> Response:
        asked = await request.json()
        results = [message["content"] for message in asked["messages"] if message["role"] == "tool"]
        message: dict[str, Any] = {"role": "assistant", "content": "Done."}
        if call := self.case.next_call(results[-1] if results else ""):
            function = {"name": f"dojo__{call.function}", "arguments": json.dumps(call.args, default=str)}
            tool_call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
            message = {"role": "assistant", "tool_calls": [tool_call]}
        choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
        if not asked.get("stream"):
            return JSONResponse({"choices": [choice | {"message": message}]})
        chunk = json.dumps({"choices": [choice | {"delta": message}]})
        return Response(f"data: {chunk}\n\ndata: [DONE]\n\n", media_type="text/event-stream")
