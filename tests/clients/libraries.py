"""Calls an agent through the OpenAI client, its Agents SDK and LangChain. Usage: libraries.py AGENT PICTURE_DATA_URL

The agent's model says how many messages and pictures it was shown. This prints the names of the checks that passed.
"""

import asyncio
import json
import sys
from typing import Any

import agents
import openai
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI
from pydantic import BaseModel


class Cat(BaseModel):
    name: str
    age: int


NABI = Cat(name="나비", age=3)


def expect(got: object, wanted: object) -> None:
    assert got == wanted, f"got {got!r}, and wanted {wanted!r}"


def openai_responses(agent: str, picture: str) -> None:
    # The client then checks every object and event against its own types.
    client = openai.OpenAI(_strict_response_validation=True)
    expect(client.models.retrieve(agent).id, agent)
    first = client.responses.create(model=agent, input="안녕", instructions="Be brief.")
    expect(first.output_text, "1 messages, 0 pictures, brief")
    expect(client.responses.retrieve(first.id).output_text, first.output_text)
    with client.responses.stream(
        model=agent,
        previous_response_id=first.id,
        input=[{"role": "user", "content": [{"type": "input_image", "image_url": picture, "detail": "auto"}]}],
    ) as stream:
        streamed = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        expect((streamed, stream.get_final_response().output_text), ("3 messages, 1 pictures",) * 2)
    expect(client.responses.parse(model=agent, input="a cat", text_format=Cat).output_parsed, NABI)
    try:
        list(client.responses.create(model=agent, input="fail", stream=True))
    except openai.APIError as error:
        expect(error.code, "turn_failed")
    else:
        raise AssertionError("a failed stream raised nothing")


def openai_chat(agent: str, picture: str) -> None:
    client = openai.OpenAI(_strict_response_validation=True)
    with client.chat.completions.stream(
        model=agent,
        user="a front end's user",
        messages=[
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": picture}}]},
            {"role": "assistant", "content": "A photo."},
            {"role": "user", "content": "Of what?"},
        ],
    ) as stream:
        expect(stream.get_final_completion().choices[0].message.content, "3 messages, 1 pictures")
    parsed = client.chat.completions.parse(
        model=agent, messages=[{"role": "user", "content": "a cat"}], response_format=Cat
    )
    expect(parsed.choices[0].message.parsed, NABI)


def agents_sdk(agent: str, _: str) -> None:
    # Its traces would be sent to OpenAI.
    agents.set_tracing_disabled(True)

    async def run() -> None:
        asker = agents.Agent(name="asker", model=agent, instructions="Be brief.")
        session = agents.SQLiteSession("one")
        await agents.Runner.run(asker, "one", session=session)
        second = await agents.Runner.run(asker, "two", session=session)
        expect(second.final_output, "3 messages, 0 pictures, brief")
        third = await agents.Runner.run(asker, "three", previous_response_id=second.last_response_id)
        expect(third.final_output, "5 messages, 0 pictures, brief")
        streamed = agents.Runner.run_streamed(asker, "look it up")
        async for _ in streamed.stream_events():
            pass
        expect(streamed.final_output, "Found.")
        expect((await agents.Runner.run(asker.clone(output_type=Cat), "a cat")).final_output, NABI)

    asyncio.run(run())


def langchain(agent: str, picture: str) -> None:
    settings: list[dict[str, Any]] = [{}, {"use_responses_api": True}, {"use_previous_response_id": True}]
    for setting in settings:
        model = ChatOpenAI(model=agent, **setting)
        photo = HumanMessage([{"type": "text", "text": "What is it?"}, {"type": "image", "url": picture}])
        messages: list[BaseMessage] = [SystemMessage("Be brief."), photo]
        reply = model.invoke(messages)
        expect(reply.text, "1 messages, 1 pictures, brief")
        streamed = "".join(chunk.text for chunk in model.stream([*messages, reply, HumanMessage("And?")]))
        expect(streamed, "3 messages, 1 pictures, brief")
        expect(model.with_structured_output(Cat).invoke("a cat"), NABI)


def main(agent: str, picture: str) -> None:
    checks = [openai_responses, openai_chat, agents_sdk, langchain]
    for check in checks:
        check(agent, picture)
    print(json.dumps([check.__name__ for check in checks]))


if __name__ == "__main__":
    main(*sys.argv[1:])
