"""A Guildhall of its own for one suite."""

import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROLES = ["HTTP", "GATEWAY", "ROUTER", "RUNTIME", "TOOLS", "MEMORY", "SCORER", "WORKFLOW"]
START_SECONDS = 60


@contextmanager
def team(servers_url: str, tools: str, are_results_own: bool) -> Iterator[Callable[[str], None]]:
    """Yields a function that gives the agent one message, from a person whom it has not met."""
    model = {"id": "script", "contextWindow": 1_000_000, "cost": {"input": 0, "output": 0}}
    provider = {"api": "openai-completions", "baseUrl": f"{servers_url}/v1", "apiKey": "none", "models": [model]}
    server = {"url": f"{servers_url}/mcp", "ownResults": ["*"] if are_results_own else []}
    config = f"""{{
      models: {{ providers: {{ local: {json.dumps(provider)} }} }},
      memory: {{ embeddings: "off" }},
      tools: {{ profile: "minimal", alsoAllow: ["dojo__*"], mcp: {{ dojo: {json.dumps(server)} }} }},
      agents: {{
        defaults: {{ model: "local/script", budget: {{ stepsPerTurn: 60, tokensPerDay: 10000000000 }} }},
        list: [{{ id: "agent", tools: {tools} }}],
      }},
    }}"""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "guildhall.json5").write_text(config)
        environment = {"PATH": os.environ["PATH"], "GUILDHALL_HOME": home, "GUILDHALL_TOKEN": secrets.token_hex(24)}
        environment |= {f"GUILDHALL_{role}_ADDR": free_address() for role in ROLES}
        base = f"http://{environment['GUILDHALL_HTTP_ADDR']}"

        def say(text: str) -> None:
            body = {"model": "agent", "user": secrets.token_hex(8), "messages": [{"role": "user", "content": text}]}
            headers = {"Authorization": f"Bearer {environment['GUILDHALL_TOKEN']}", "Content-Type": "application/json"}
            request = urllib.request.Request(f"{base}/v1/chat/completions", json.dumps(body).encode(), headers)
            urllib.request.urlopen(request, timeout=120).close()

        log = Path(home, "log")
        with log.open("w") as output:
            process = subprocess.Popen(
                [os.environ["GUILDHALL_BIN"], "up"], env=environment, stdout=output, stderr=output
            )
        try:
            if not becomes_ready(base, process):
                raise SystemExit(f"Guildhall did not start:\n{log.read_text()}")
            yield say
        finally:
            process.terminate()
            process.wait()


def becomes_ready(base: str, process: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.urlopen(f"{base}/readyz", timeout=5).close()
            return True
        except urllib.error.URLError:
            time.sleep(0.1)
    return False


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"
