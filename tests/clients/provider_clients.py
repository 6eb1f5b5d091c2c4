"""Runs a streamed turn with reasoning and a call through each provider's official client, against the fake.

Reads {origin} as JSON, and prints each client's last answer. Where a client can, it checks every event's type.
"""

import json
import sys
from typing import Any

import anthropic
import groq
import ollama
import openai
from google import genai
from google.genai import types as google
from mistralai.client import Mistral
from openrouter import OpenRouter

KEY = "test-key"
QUESTION: Any = {"role": "user", "content": "What is in a.txt?"}
SCHEMA: Any = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
CHAT_TOOLS: Any = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]


def read(arguments: Any) -> str:
    return f"the text of {(json.loads(arguments) if isinstance(arguments, str) else arguments)['path']}"


def ask_anthropic(origin: str) -> str:
    client = anthropic.Anthropic(
        base_url=f"{origin}/anthropic", api_key=KEY, max_retries=0, _strict_response_validation=True
    )
    messages = [QUESTION]
    while True:
        with client.messages.stream(
            model="claude-opus-5-5",
            max_tokens=4096,
            system="Be exact.",
            thinking={"type": "adaptive", "display": "summarized"},
            tools=[{"name": "read", "input_schema": SCHEMA}],
            messages=messages,
        ) as stream:
            message = stream.get_final_message()
        assert message.content[0].type == "thinking" and message.content[0].thinking
        last = message.content[-1]
        if last.type == "text":
            return last.text
        assert last.type == "tool_use"
        result = {"type": "tool_result", "tool_use_id": last.id, "content": read(last.input)}
        messages += [message.to_param(), {"role": "user", "content": [result]}]


def ask_responses(origin: str) -> str:
    client = openai.OpenAI(base_url=f"{origin}/openai/v1", api_key=KEY, max_retries=0, _strict_response_validation=True)
    items = [QUESTION]
    while True:
        *_, end = client.responses.create(
            model="gpt-6-sol",
            input=items,
            reasoning={"effort": "low", "summary": "auto"},
            tools=[{"type": "function", "name": "read", "parameters": SCHEMA, "strict": False}],
            store=False,
            stream=True,
        )
        assert end.type == "response.completed" and end.response.output[0].type == "reasoning"
        last = end.response.output[-1]
        if last.type != "function_call":
            return end.response.output_text
        items += [item.to_dict() for item in end.response.output]
        items.append({"type": "function_call_output", "call_id": last.call_id, "output": read(last.arguments)})


def ask_google(origin: str) -> str:
    client = genai.Client(api_key=KEY, http_options=google.HttpOptions(base_url=f"{origin}/google"))
    declaration = google.FunctionDeclaration(name="read", parameters_json_schema=SCHEMA)
    config = google.GenerateContentConfig(
        tools=[google.Tool(function_declarations=[declaration])],
        thinking_config=google.ThinkingConfig(include_thoughts=True, thinking_level=google.ThinkingLevel.LOW),
    )
    contents: list[Any] = [google.Content(role="user", parts=[google.Part(text=QUESTION["content"])])]
    while True:
        chunks = client.models.generate_content_stream(model="gemini-3.8-flash", contents=contents, config=config)
        parts = [part for chunk in chunks for part in chunk.parts or []]
        assert parts[0].thought
        if (call := parts[-1].function_call) is None:
            return "".join(part.text or "" for part in parts if not part.thought)
        result = google.FunctionResponse(id=call.id, name=call.name, response={"output": read(call.args)})
        contents.append(google.Content(role="model", parts=parts))
        contents.append(google.Content(role="user", parts=[google.Part(function_response=result)]))


def ask_ollama(origin: str) -> str:
    client = ollama.Client(host=f"{origin}/ollama")
    messages = [QUESTION]
    while True:
        chunks = client.chat("qwen3", messages, tools=CHAT_TOOLS, think=True, options={"num_ctx": 8192}, stream=True)
        pieces = [chunk.message for chunk in chunks]
        text = "".join(piece.content or "" for piece in pieces)
        calls = [call for piece in pieces for call in piece.tool_calls or []]
        if not calls:
            return text
        thinking = "".join(piece.thinking or "" for piece in pieces)
        messages.append({"role": "assistant", "content": text, "thinking": thinking, "tool_calls": calls})
        messages.append({"role": "tool", "tool_name": "read", "content": read(calls[0].function.arguments)})


def gather(chunks: Any) -> dict[str, Any]:
    """The message that a stream of chat completions adds up to, with its reasoning in the form that it came in."""
    message: dict[str, Any] = {"role": "assistant"}
    text, thoughts = "", []
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        delta = choice.delta.model_dump(exclude_none=True, by_alias=True)
        if isinstance(content := delta.get("content", ""), list):
            thoughts += [part for part in content if part["type"] == "thinking"]
            text += "".join(part.get("text", "") for part in content)
        else:
            text += content
        for name in ("reasoning_content", "reasoning", "reasoning_details"):
            if name in delta:
                message[name] = message[name] + delta[name] if name in message else delta[name]
        for piece in delta.get("tool_calls", []):
            if "id" in piece:
                message["tool_calls"] = [{"id": piece["id"], "type": "function", "function": piece["function"]}]
            else:
                message["tool_calls"][0]["function"]["arguments"] += piece["function"]["arguments"]
    assert thoughts or message.get("reasoning_content") or message.get("reasoning")
    return message | {"content": [*thoughts, {"type": "text", "text": text}] if thoughts else text}


def ask_chat(create: Any, model: str) -> str:
    messages = [QUESTION]
    while True:
        message = gather(create(model=model, messages=messages, tools=CHAT_TOOLS, stream=True))
        if "tool_calls" not in message:
            content = message["content"]
            return str(content[-1]["text"] if isinstance(content, list) else content)
        call = message["tool_calls"][0]
        result = {"role": "tool", "tool_call_id": call["id"], "content": read(call["function"]["arguments"])}
        messages += [message, result]


def main(origin: str) -> None:
    # OpenAI shows no reasoning on chat completions, so its client talks to DeepSeek, which demands it back.
    deepseek = openai.OpenAI(
        base_url=f"{origin}/deepseek/v1", api_key=KEY, max_retries=0, _strict_response_validation=True
    )
    of_groq = groq.Groq(base_url=f"{origin}/groq", api_key=KEY, max_retries=0, _strict_response_validation=True)
    mistral = Mistral(server_url=f"{origin}/mistral", api_key=KEY)
    openrouter = OpenRouter(server_url=f"{origin}/openrouter/v1", api_key=KEY)
    answers = {
        "anthropic": ask_anthropic(origin),
        "responses": ask_responses(origin),
        "google": ask_google(origin),
        "ollama": ask_ollama(origin),
        "chat": ask_chat(deepseek.chat.completions.create, "deepseek-v4-pro"),
        "groq": ask_chat(of_groq.chat.completions.create, "openai/gpt-oss-120b"),
        "mistral": ask_chat(lambda **asked: (it.data for it in mistral.chat.stream(**asked)), "mistral-small-latest"),
        "openrouter": ask_chat(openrouter.chat.send, "google/gemini-3.8-flash"),
    }
    print(json.dumps(answers))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
