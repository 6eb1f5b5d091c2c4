"""Matrix's events, as Guildhall's. Anybody in a room can send any JSON, so no field's type is taken on trust."""

import re
from typing import Any
from urllib.parse import unquote

import bridge_pb2 as pb
from ids import to_guildhall
from matrix import Json, Matrix, object_at, text_at

MESSAGES = ("m.room.message", "m.sticker", "m.room.encrypted")
FILES = ("m.file", "m.image", "m.audio", "m.video")
# Older clients begin a reply with a copy of what it answers.
REPLY_FALLBACK = re.compile(r"\A> <@[^\n]*\n(?:>[^\n]*\n)*\n")
PILL = re.compile(r'href="https://matrix\.to/#/((?:@|%40)[^"?]+)')


async def read(matrix: Matrix, room: str, event: Json, commands: set[str]) -> pb.BridgeEvent | None:
    """The message in an event, if it is one, and is somebody else's."""
    if event["type"] not in MESSAGES or event["sender"] == matrix.user_id or not event["content"]:
        return None
    content: Json = event["content"]
    relation = object_at(content, "m.relates_to")
    is_edit = relation.get("rel_type") == "m.replace"
    if is_edit:
        original = await matrix.get_if_there("rooms", room, "event", text_at(relation, "event_id"))
        # The homeserver lets anybody send an edit of anybody's message.
        if original.get("sender") != event["sender"]:
            return None
        event, content = original, object_at(content, "m.new_content")
        relation = object_at(original["content"], "m.relates_to")
    replied = "" if relation.get("is_falling_back") else text_at(object_at(relation, "m.in_reply_to"), "event_id")
    text, files = parts(content)
    return pb.BridgeEvent(
        message_id=to_guildhall(event["event_id"]),
        conversation_id=to_guildhall(room),
        is_private=await matrix.is_private(room, event["sender"]),
        thread_id=to_guildhall(text_at(relation, "event_id")) if relation.get("rel_type") == "m.thread" else "",
        sender=await author(matrix, room, event),
        text=as_command(text, commands, has_mention=bool(mentioned(content))),
        mentioned_user_ids=[to_guildhall(user) for user in mentioned(content)],
        replied_to=await quotation(matrix, room, replied) if replied else None,
        files=files,
        unread=["an encrypted message"] if event["type"] == "m.room.encrypted" else [],
        is_edit=is_edit,
    )


async def quotation(matrix: Matrix, room: str, event_id: str) -> pb.BridgeQuotation | None:
    event = await matrix.get_if_there("rooms", room, "event", event_id)
    if not event:
        return None
    # A reply that was shown while it was written has its final text in its last edit.
    edit = object_at(object_at(object_at(event, "unsigned"), "m.relations"), "m.replace")
    text, files = parts(object_at(object_at(edit, "content"), "m.new_content") or event["content"])
    return pb.BridgeQuotation(
        message_id=to_guildhall(event_id), author=await author(matrix, room, event), text=text, files=files
    )


async def author(matrix: Matrix, room: str, event: Json) -> pb.BridgeUser:
    name = text_at(await matrix.member(room, event["sender"]), "displayname")
    is_bot = event["content"].get("msgtype") == "m.notice"
    return pb.BridgeUser(id=to_guildhall(event["sender"]), name=name, is_bot=is_bot)


def parts(content: Json) -> tuple[str, list[pb.BridgeFile]]:
    body = REPLY_FALLBACK.sub("", text_at(content, "body"))
    if content.get("msgtype") not in FILES:
        return body, []
    name = text_at(content, "filename") or body
    file = pb.BridgeFile(
        name=name,
        media_type=text_at(object_at(content, "info"), "mimetype"),
        location=text_at(content, "url"),
        is_voice="org.matrix.msc3245.voice" in content,
    )
    # The body is a caption only if it is not the file's name.
    return ("" if body == name else body), [file]


def mentioned(content: Json) -> list[str]:
    if "m.mentions" not in content:
        return [unquote(user) for user in PILL.findall(text_at(content, "formatted_body"))]
    users: Any = object_at(content, "m.mentions").get("user_ids")
    return [user for user in users if isinstance(user, str)] if isinstance(users, list) else []


def as_command(text: str, commands: set[str], has_mention: bool) -> str:
    """Matrix clients keep `/` for themselves, so `!new` and `Ada: !new` stand for `/new`."""
    rest = text.split(": ", 1)[-1] if has_mention and not text.startswith(("!", "/")) else text
    found = re.match(r"[!/](\w+)", rest)
    return "/" + rest[1:] if found and found[1] in commands else text
