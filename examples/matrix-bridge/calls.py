"""The gateway's calls, done on Matrix."""

import contextlib
import html
import mimetypes
import re
import uuid

import bridge_pb2 as pb
from events import quotation
from ids import to_guildhall, to_matrix, to_matrix_user
from matrix import Json, Matrix, Refused, Unavailable, Unconfirmed


async def perform(matrix: Matrix, call: pb.BridgeCall) -> pb.BridgeResult:
    """Makes one attempt. The gateway decides whether to try again."""
    try:
        result = await attempt(matrix, call)
    except Refused as error:
        result = pb.BridgeResult(failure=pb.BridgeFailure(kind=pb.BRIDGE_FAILURE_KIND_REFUSED, detail=str(error)))
    except Unavailable as error:
        kind, wait = pb.BRIDGE_FAILURE_KIND_UNAVAILABLE, error.retry_after_ms
        result = pb.BridgeResult(failure=pb.BridgeFailure(kind=kind, detail=str(error), retry_after_ms=wait))
    except Unconfirmed as error:
        result = pb.BridgeResult(failure=pb.BridgeFailure(detail=str(error)))
    result.call_id = call.id
    return result


async def attempt(matrix: Matrix, call: pb.BridgeCall) -> pb.BridgeResult:
    room = to_matrix(call.conversation_id)

    async def send(kind: str, content: Json, key: str = "") -> pb.BridgeResult:
        # The homeserver takes each key once, and answers a repeat with the first event's id.
        sent = await matrix.put("rooms", room, "send", kind, key or uuid.uuid4().hex, body=content)
        return pb.BridgeResult(id=to_guildhall(sent["event_id"]))

    async def type_for(seconds: int) -> None:
        await matrix.put(
            "rooms", room, "typing", matrix.user_id, body={"typing": seconds > 0, "timeout": seconds * 1000}
        )

    match call.WhichOneof("action"):
        case "post":
            post = call.post
            content = await file_content(matrix, post.file) if post.HasField("file") else text_content(post.text)
            content |= placement(to_matrix(call.thread_id), to_matrix(post.reply_to_id))
            # A post does not end the typing sign by itself.
            with contextlib.suppress(Refused, Unavailable, Unconfirmed):
                await type_for(0)
            return await send("m.room.message", content, post.key)
        case "edit":
            new = text_content(call.edit.text)
            relation = {"rel_type": "m.replace", "event_id": to_matrix(call.edit.message_id)}
            fallback = {"msgtype": "m.text", "body": "* " + new["body"], "m.mentions": {}}
            return await send("m.room.message", fallback | {"m.new_content": new, "m.relates_to": relation})
        case "delete":
            await matrix.put("rooms", room, "redact", to_matrix(call.delete), uuid.uuid4().hex, body={})
        case "react":
            target = to_matrix(call.react.message_id)
            relation = {"rel_type": "m.annotation", "event_id": target, "key": call.react.emoji}
            return await send("m.reaction", {"m.relates_to": relation})
        case "show_typing":
            await type_for(call.show_typing)
        case "open_private":
            return pb.BridgeResult(id=to_guildhall(await matrix.open_private(to_matrix_user(call.open_private))))
        case "check_room":
            member = await matrix.member(to_matrix(call.check_room), matrix.user_id)
            return pb.BridgeResult(is_absent=member.get("membership") != "join")
        case "read_message":
            return pb.BridgeResult(message=await quotation(matrix, room, to_matrix(call.read_message)))
        case "download":
            return pb.BridgeResult(content=await matrix.download(call.download.location, call.download.limit_bytes))
        case _:
            raise Refused("the Matrix bridge does not know this call")
    return pb.BridgeResult()


def text_content(text: pb.BridgeText) -> Json:
    # Matrix has no buttons, so each is a line with the command to type.
    buttons = [f"{button.label}: !{button.command.removeprefix('/')}" for button in text.buttons]
    formatted = re.sub('<a href="user:@?', '<a href="https://matrix.to/#/@', text.html)
    return {
        "msgtype": "m.text",
        "body": "\n".join([re.sub(r"<@@?([^\s>]+)>", r"@\1", text.plain), *buttons]),
        "format": "org.matrix.custom.html",
        "formatted_body": "<br>".join([formatted, *map(html.escape, buttons)]),
        # With this list, an "@room" or a name in the text notifies nobody.
        "m.mentions": {"user_ids": [to_matrix_user(user) for user in text.mentioned_user_ids]},
        # It asks clients not to fetch previews of the links.
        "com.beeper.linkpreviews": [],
    }


async def file_content(matrix: Matrix, file: pb.BridgeUpload) -> Json:
    media_type = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    kind = media_type.partition("/")[0]
    voice: Json = {"org.matrix.msc3245.voice": {}} if file.is_voice else {}
    return voice | {
        "msgtype": f"m.{kind}" if kind in ("image", "audio", "video") else "m.file",
        "body": file.name,
        "url": await matrix.upload(file.content, media_type),
        "info": {"mimetype": media_type, "size": len(file.content)},
        "m.mentions": {},
    }


def placement(thread: str, reply_to: str) -> Json:
    """What puts a message in a thread, or under the message that it answers."""
    relation: Json = {"m.in_reply_to": {"event_id": reply_to or thread}}
    if thread:
        relation |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply_to}
    return {"m.relates_to": relation} if thread or reply_to else {}
