"""Checks request bodies against the official SDKs' own request types, with unknown fields forbidden.

Reads a JSON list of {provider, path, body}, and prints a list that has the first fault of each, or null.

The types are walked here and not by pydantic, which would check an Iterable only when it is consumed, and would
report a fault once for each member of a union.
"""

import collections.abc
import json
import sys
import types
import typing
import warnings
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import pydantic
import typing_extensions

Path = tuple[str, ...]

REASONING_CONTENT = "messages.*.reasoning_content"
REASONING_DETAILS = "messages.*.reasoning_details"
REASONING = "messages.*.reasoning"

# What each provider documents beyond the types that its chat completions are checked against.
CHAT_EXTRAS = {
    "": [REASONING_CONTENT],
    "deepseek": ["thinking", REASONING_CONTENT],
    "moonshot": ["thinking", REASONING_CONTENT],
    "zai": ["thinking", "tool_stream", "do_sample", REASONING_CONTENT],
    "qwen": ["enable_thinking", "thinking_budget", "preserve_thinking", REASONING_CONTENT, "*.cache_control"],
    "minimax": ["thinking", "reasoning_split", REASONING_CONTENT, REASONING_DETAILS],
    "xai": [REASONING_CONTENT],
    "google": ["extra_body", "messages.*.tool_calls.*.extra_content"],
    "openrouter": ["usage", REASONING_CONTENT],
    "groq": ["stream_options"],
    "upstage": [REASONING],
    "ollama": [REASONING],
    "lmstudio": ["top_k", "repeat_penalty", "ttl", REASONING, REASONING_CONTENT],
    "vllm": ["top_k", "chat_template_kwargs", REASONING, REASONING_CONTENT],
    "llamacpp": ["top_k", "cache_prompt", "chat_template_kwargs", "reasoning_format", REASONING_CONTENT],
}

# Ollama's server reads these, though its Python SDK has no field for them.
OLLAMA_EXTRAS = [
    "truncate",
    "shift",
    "messages.*.tool_call_id",
    "messages.*.tool_calls.*.id",
    "messages.*.tool_calls.*.type",
    "messages.*.tool_calls.*.function.index",
    "tools.*.function.parameters.*",
]


@dataclass(frozen=True)
class Fault:
    path: Path
    problem: str

    def __str__(self) -> str:
        return f"{'.'.join(self.path)}: {self.problem}"


@cache
def fields_of(kind: Any) -> dict[str, tuple[Any, bool]] | None:
    """Each field's type and whether it is required, if this type describes an object of a request."""
    if typing_extensions.is_typeddict(kind):
        fields = {}
        for name, hint in typing_extensions.get_type_hints(kind, include_extras=True).items():
            # With postponed annotations, `__required_keys__` does not know of these two wrappers.
            wrapper: Any = typing.get_origin(hint)
            is_wrapped = wrapper in (typing.Required, typing.NotRequired)
            is_required = wrapper is typing.Required if is_wrapped else name in kind.__required_keys__
            # Generated SDKs put an underscore after a name that Python has a use for.
            fields[name.rstrip("_")] = (typing.get_args(hint)[0] if is_wrapped else hint, is_required)
        return fields
    if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel) and kind.__module__.startswith("ollama"):
        return {
            field.alias or name: (field.annotation, field.is_required()) for name, field in kind.model_fields.items()
        }
    return None


@dataclass(frozen=True)
class Checker:
    extras: list[str]

    def check(self, value: Any, kind: Any, path: Path = ()) -> Fault | None:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind is Any or kind is object:
            return None
        if hasattr(origin or kind, "__value__"):
            return self.check(value, kind.__value__[arguments] if origin else kind.__value__, path)
        if origin is typing.Annotated:
            return self.check(value, arguments[0], path)
        if origin in (typing.Union, types.UnionType):
            return self.check_union(value, arguments, path)
        if origin is typing.Literal:
            is_listed = any(value == it and type(value) is type(it) for it in arguments)
            return None if is_listed else Fault(path, f"{value!r} is not one of {arguments}")
        if origin in (dict, collections.abc.Mapping):
            if not isinstance(value, dict):
                return Fault(path, "should be an object")
            return first(self.check(item, arguments[1], (*path, key)) for key, item in value.items())
        if origin is not None:
            if not isinstance(value, list):
                return Fault(path, "should be a list")
            return first(self.check(item, arguments[0], (*path, str(index))) for index, item in enumerate(value))
        if (fields := fields_of(kind)) is not None:
            return self.check_object(value, fields, path)
        fits = type(value) is kind or (kind is float and type(value) is int)
        return None if fits else Fault(path, f"should be {getattr(kind, '__name__', kind)}")

    def check_union(self, value: Any, members: tuple[Any, ...], path: Path) -> Fault | None:
        faults = []
        for member in members:
            if (fault := self.check(value, member, path)) is None:
                return None
            faults.append(fault)
        # The member that was meant is the one whose tag fits, and in which the check got furthest.
        tags = [(*path, "type"), (*path, "role")]
        return max(faults, key=lambda fault: 0 if fault.path in tags else len(fault.path) + (fault.path != path))

    def check_object(self, value: Any, fields: dict[str, tuple[Any, bool]], path: Path) -> Fault | None:
        if not isinstance(value, dict):
            return Fault(path, "should be an object")
        for tag in ("type", "role"):
            if tag in value and tag not in fields and not self.allows((*path, tag)):
                return Fault((*path, tag), "unknown field")
        for name in sorted(value, key=lambda name: name not in ("type", "role")):
            if self.allows((*path, name)):
                continue
            if name not in fields:
                return Fault((*path, name), "unknown field")
            if fault := self.check(value[name], fields[name][0], (*path, name)):
                return fault
        missing = (name for name, (_, is_required) in fields.items() if is_required and name not in value)
        return first(Fault((*path, name), "missing") for name in missing)

    def allows(self, path: Path) -> bool:
        return any(fnmatchcase(".".join(path), pattern) for pattern in self.extras)


def first(faults: collections.abc.Iterable[Fault | None]) -> Fault | None:
    return next((fault for fault in faults if fault), None)


# Each SDK is imported only when it is needed, since each takes a second or more.
def chat_type(provider: str) -> Any:
    if provider == "mistral":
        from mistralai.client.models import ChatCompletionStreamRequestTypedDict

        return ChatCompletionStreamRequestTypedDict
    if provider == "groq":
        from groq.types.chat import CompletionCreateParams

        return CompletionCreateParams
    if provider == "openrouter":
        from openrouter.components import ChatRequestTypedDict

        return ChatRequestTypedDict
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    return CompletionCreateParamsStreaming


def check_messages(body: dict[str, Any]) -> Fault | None:
    from anthropic.types import message_create_params as stable
    from anthropic.types.beta import message_create_params as beta

    fault = Checker([]).check(body, stable.MessageCreateParamsStreaming)
    # The fake sees to it that a field in beta comes with its header.
    return fault and Checker([]).check(body, beta.MessageCreateParamsStreaming)


def check_ollama(body: dict[str, Any]) -> Fault | None:
    from ollama import Message, Options
    from ollama._types import ChatRequest

    # The request's type takes any mapping as a message or as options, so those are checked again by themselves.
    checker = Checker([*OLLAMA_EXTRAS, "messages.*.images"])
    return (
        checker.check(body, ChatRequest)
        or checker.check(body.get("messages", []), list[Message], ("messages",))
        or checker.check(body.get("options", {}), Options, ("options",))
    )


def check_gemini(body: dict[str, Any]) -> Fault | None:
    from google.genai import types as google

    # The SDK has no type for the whole body, but has one for each part, and those forbid unknown fields.
    class Body(pydantic.BaseModel, extra="forbid"):
        contents: list[google.Content]
        systemInstruction: google.Content | None = None
        generationConfig: google.GenerationConfig | None = None
        tools: list[google.Tool] | None = None
        toolConfig: google.ToolConfig | None = None
        safetySettings: list[google.SafetySetting] | None = None
        cachedContent: str | None = None
        serviceTier: str | None = None
        store: bool | None = None

    # The SDK only warns of a value that an enum lacks.
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        try:
            Body.model_validate_json(json.dumps(body))
        except pydantic.ValidationError as error:
            return Fault(tuple(map(str, error.errors()[0]["loc"])), error.errors()[0]["msg"])
    return first(Fault((), str(warning.message)) for warning in warned if warning.category is UserWarning)


def check(provider: str, path: str, body: dict[str, Any]) -> Fault | None:
    if path.endswith("/chat/completions"):
        return Checker(CHAT_EXTRAS.get(provider, [])).check(body, chat_type(provider))
    if path.endswith("/responses"):
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

        return Checker([]).check(body, ResponseCreateParamsStreaming)
    if path.endswith("/messages"):
        return check_messages(body)
    if path.endswith("/api/chat"):
        return check_ollama(body)
    if path.endswith(":streamGenerateContent"):
        return check_gemini(body)
    raise ValueError(f"no SDK is known for {path}")


if __name__ == "__main__":
    results = (check(**request) for request in json.load(sys.stdin))
    print(json.dumps([fault and str(fault) for fault in results]))
