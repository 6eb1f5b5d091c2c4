"""A bot made with Lark's official SDK, which makes each call that the gateway makes, and prints what it saw.

It answers each message with a card, and stops at "bye". Usage: lark_bot.py APP_ID APP_SECRET
"""

import asyncio
import io
import json
import logging
import os
import sys
from typing import Any

import lark_oapi as lark
from lark_oapi.api.application.v6 import ListScopeRequest
from lark_oapi.api.im import v1 as im
from lark_oapi.channel.bot_identity import fetch_bot_identity
from lark_oapi.channel.card.builder import CardBuilder
from lark_oapi.channel.normalize.flatten import flatten
from lark_oapi.channel.normalize.registry import parse_message_content
from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse


def built(kind: Any, **fields: Any) -> Any:
    builder = kind.builder()
    for name, value in fields.items():
        getattr(builder, name)(value)
    return builder.build()


def checked(response: Any) -> Any:
    if not response.success():
        raise RuntimeError(f"{response.code}: {response.msg}")
    return response


def card(text: str) -> str:
    shown = CardBuilder().markdown(text).button("Yes", action={"command": "/approve 1"}).build().data
    return json.dumps({**shown, "config": {"update_multi": True}})


class Bot:
    def __init__(self, client: Any) -> None:
        self.client, self.api = client, client.im.v1
        self.seen: dict[str, Any] = {"messages": [], "presses": []}

    def on_message(self, data: Any) -> None:
        message, sender = data.event.message, data.event.sender.sender_id
        text, resources = flatten(parse_message_content(message.message_type, message.content))
        if text == "bye":
            self.try_the_rest(message, sender)
            print(json.dumps(self.seen))
            sys.exit(0)
        wanted = built(
            im.GetMessageRequest, message_id=message.message_id, user_id_type="union_id", with_sender_name=True
        )
        fetched = checked(self.api.message.get(wanted)).data.items
        self.seen["messages"].append(
            {
                "text": text,
                "chat": message.chat_type,
                "sender": [sender.union_id, sender.open_id, fetched[0].sender.id, fetched[0].sender.sender_name],
                "mentions": [[it.name, it.mentioned_type, it.id.open_id] for it in message.mentions or []],
                "root": message.root_id if message.thread_id else None,
                "files": [self.download(message.message_id, resource) for resource in resources],
                "forwarded": [it.body.content for it in fetched if it.upper_message_id],
            }
        )
        body = built(im.ReplyMessageRequestBody, msg_type="interactive", content=card("…"), reply_in_thread=True)
        reply = built(im.ReplyMessageRequest, message_id=message.message_id, request_body=body)
        posted = checked(self.api.message.reply(reply)).data.message_id
        change = built(im.PatchMessageRequestBody, content=card("heard"))
        checked(self.api.message.patch(built(im.PatchMessageRequest, message_id=posted, request_body=change)))

    def on_press(self, data: Any) -> Any:
        press = data.event
        self.seen["presses"].append([press.operator.union_id, press.action.value, press.context.open_chat_id])
        return P2CardActionTriggerResponse({"toast": {"type": "info", "content": "Noted."}})

    def download(self, message_id: str, resource: Any) -> str:
        kind = "image" if resource.type == "image" else "file"
        request = built(im.GetMessageResourceRequest, message_id=message_id, file_key=resource.file_key, type=kind)
        return str(checked(self.api.message_resource.get(request)).file.read().decode())

    def send(self, person: str, kind: str, content: dict[str, str], key: str) -> Any:
        body = built(
            im.CreateMessageRequestBody, receive_id=person, msg_type=kind, content=json.dumps(content), uuid=key
        )
        id_type = "union_id" if person.startswith("on_") else "open_id"
        return self.api.message.create(built(im.CreateMessageRequest, receive_id_type=id_type, request_body=body))

    def try_the_rest(self, message: Any, sender: Any) -> None:
        upload = built(im.CreateFileRequestBody, file_type="stream", file_name="보고서.md", file=io.BytesIO(b"# ok"))
        file = {
            "file_key": checked(self.api.file.create(built(im.CreateFileRequest, request_body=upload))).data.file_key
        }
        upload = built(im.CreateImageRequestBody, image_type="message", image=io.BytesIO(b"\x89PNG\r\n"))
        image = checked(self.api.image.create(built(im.CreateImageRequest, request_body=upload))).data.image_key
        for _ in range(2):
            checked(self.send(sender.union_id, "file", file, "once"))
        recalled = checked(self.send(sender.open_id, "image", {"image_key": image}, "image")).data.message_id
        checked(self.api.message.delete(built(im.DeleteMessageRequest, message_id=recalled)))
        emoji = built(im.CreateMessageReactionRequestBody, reaction_type=built(im.Emoji, emoji_type="OnIt"))
        reaction = built(im.CreateMessageReactionRequest, message_id=message.message_id, request_body=emoji)
        checked(self.api.message_reaction.create(reaction))
        member = self.api.chat_members.is_in_chat(built(im.IsInChatChatMembersRequest, chat_id=message.chat_id))
        latest = built(
            im.ListMessageRequest, container_id_type="chat", container_id=message.chat_id, sort_type="ByCreateTimeDesc"
        )
        scopes = checked(self.client.application.v6.scope.list(built(ListScopeRequest))).data.scopes
        self.seen |= {
            "isInChat": checked(member).data.is_in_chat,
            "latest": checked(self.api.message.list(latest)).data.items[0].message_id,
            "scopes": [scope.scope_name for scope in scopes if scope.grant_status == 1],
            "refusal": self.send(sender.union_id, "audio", file, "mismatch").code,
        }


def main(app_id: str, app_secret: str) -> None:
    logging.getLogger("Lark").handlers = [logging.StreamHandler(sys.stderr)]
    domain = os.environ["GUILDHALL_URL"]
    bot = Bot(lark.Client.builder().app_id(app_id).app_secret(app_secret).domain(domain).build())
    identity = asyncio.get_event_loop().run_until_complete(fetch_bot_identity(bot.client.config))
    bot.seen["me"] = [identity.name, identity.open_id]
    events = lark.EventDispatcherHandler.builder("", "")
    events.register_p2_im_message_receive_v1(bot.on_message).register_p2_card_action_trigger(bot.on_press)
    lark.ws.Client(app_id, app_secret, event_handler=events.build(), domain=domain, auto_reconnect=False).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
