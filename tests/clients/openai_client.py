"""Asks an agent through the official OpenAI client, and prints what came back. Usage: openai_client.py AGENT TEXT"""

import json
import sys

from openai import OpenAI
from openai.types.chat import ChatCompletionUserMessageParam


def main(agent: str, text: str) -> None:
    client = OpenAI(max_retries=0)
    messages: list[ChatCompletionUserMessageParam] = [{"role": "user", "content": text}]
    whole = client.chat.completions.create(model=agent, messages=messages)
    chunks = client.chat.completions.create(model=agent, messages=messages, stream=True)
    answers = {
        "models": [model.id for model in client.models.list()],
        "whole": whole.choices[0].message.content,
        "streamed": "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices),
    }
    print(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
