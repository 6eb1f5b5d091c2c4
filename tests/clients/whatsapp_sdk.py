"""Points pywa at the fake of WhatsApp's Cloud API, and prints what it made of the fake's answers and events.

Usage: whatsapp_sdk.py SETTINGS, a JSON object. GUILDHALL_URL and GUILDHALL_TOKEN are the fake's.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

import httpx
from pywa import errors, handlers
from pywa.client import WhatsApp
from pywa.types import templates
from pywa.types.callback import Button, CallbackButton, CallbackSelection, Section, SectionList, SectionRow
from pywa.types.message import Message
from pywa.types.message_status import MessageStatus


def client(settings: dict[str, Any], token: str) -> WhatsApp:
    session = httpx.Client(trust_env=False)
    whatsapp = WhatsApp(
        phone_id=settings["phoneNumberId"],
        token=token,
        app_secret=settings["appSecret"],
        verify_token="unused",
        session=session,
    )
    session.base_url = httpx.URL(os.environ["GUILDHALL_URL"] + session.base_url.path)
    return whatsapp


def send(whatsapp: WhatsApp, to: str, question: str) -> None:
    """Sends what the scenario has had the gateway send, so that the two can be compared."""
    whatsapp.indicate_typing(question)
    whatsapp.send_reaction(to, "👀", question)
    whatsapp.send_message(to, "*안녕*", reply_to_message_id=question)
    whatsapp.send_message(to, "Sure?", buttons=[Button("Yes", "/yes"), Button("No", "/no")])
    rows = [SectionRow(f"Choice {number}", f"/pick {number}", f"/pick {number}") for number in range(4)]
    whatsapp.send_message(to, "Which?", buttons=SectionList("Choose", [Section("Choose", rows)]))
    whatsapp.send_image(to, b"picture", mime_type="image/png")
    whatsapp.send_voice(to, b"sound", mime_type="audio/ogg")
    whatsapp.send_document(to, b"a,b", filename="table.csv", mime_type="text/plain")
    params = [templates.BodyText.params("늦은 소식")]  # type: ignore[arg-type]
    whatsapp.send_template(to, "update", templates.TemplateLanguage.KOREAN, params)


def refusal(call: Callable[[], object]) -> str:
    try:
        call()
    except errors.WhatsAppError as error:
        return type(error).__name__
    return "none"


def receive(whatsapp: WhatsApp, events: list[list[str]]) -> list[str]:
    seen: list[str] = []

    def on_message(_: WhatsApp, message: Message) -> None:
        media = message.media.get_bytes().decode() if message.media else ""
        marks = ["reply"] * bool(message.reply_to_message) + ["forward"] * message.forwarded
        words = [message.type.value, message.from_user.name, message.text or message.caption, media, *marks]
        seen.append(" ".join(word for word in words if word))

    def on_press(_: WhatsApp, press: CallbackButton[str] | CallbackSelection[str]) -> None:
        seen.append(f"{type(press).__name__} {press.data}")

    def on_status(_: WhatsApp, status: MessageStatus[str]) -> None:
        seen.append(f"{status.status.value} {type(status.error).__name__}" if status.error else status.status.value)

    whatsapp.add_handlers(
        handlers.MessageHandler(on_message),
        handlers.CallbackButtonHandler(on_press),
        handlers.CallbackSelectionHandler(on_press),
        handlers.MessageStatusHandler(on_status),
    )
    for body, signature in events:
        if whatsapp.webhook_update_validator(body.encode(), signature) is not None:
            sys.exit(f"pywa refused the signature of {body}")
        whatsapp.webhook_update_handler(body.encode())
    return seen


def main() -> None:
    settings = json.loads(sys.argv[1])
    whatsapp, to = client(settings, os.environ["GUILDHALL_TOKEN"]), settings["to"]
    send(whatsapp, to, settings["question"])
    report = {
        "name": whatsapp.get_business_phone_number().verified_name,
        "events": receive(whatsapp, settings["events"]),
        "refusals": [
            refusal(lambda: client(settings, "wrong").get_business_phone_number()),
            refusal(lambda: whatsapp.send_template(to, "missing", templates.TemplateLanguage.KOREAN)),
            refusal(lambda: whatsapp.send_template(to, "update", templates.TemplateLanguage.KOREAN)),
        ],
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
