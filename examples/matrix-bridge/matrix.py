"""One Matrix user, through the client-server API."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import httpx

Json = dict[str, Any]

CLIENT = "/_matrix/client/v3"
# Under the gateway's 60 seconds for a call, and over a sync's wait.
TIMEOUT_SECONDS = 45
SYNC_WAIT_MS = 30_000
# A sync only says which rooms have news, since it may leave out messages.
SYNC_FILTER = '{"presence":{"types":[]},"room":{"timeline":{"limit":1},"state":{"types":[]},"ephemeral":{"types":[]}}}'

log = logging.getLogger("bridge")


class Refused(Exception):
    """It was not done, and trying again would not help."""


class Unavailable(Exception):
    """It was not done, and may be tried again."""

    def __init__(self, detail: str, retry_after_ms: int = 0) -> None:
        super().__init__(detail)
        self.retry_after_ms = retry_after_ms


class Unconfirmed(Exception):
    """It is not known whether it was done."""


def text_at(parent: Json, key: str) -> str:
    value = parent.get(key)
    return value if isinstance(value, str) else ""


def object_at(parent: Json, key: str) -> Json:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def path(*segments: str) -> str:
    """An API path. Ids come from other people, so each stays one segment."""
    if {"", ".", ".."} & set(segments):
        raise Refused("an id is missing")
    return "".join("/" + quote(segment, safe="") for segment in segments)


def check(response: httpx.Response) -> None:
    """Raises the exception that a failure stands for."""
    if response.is_success:
        return
    detail = f"the homeserver answered {response.status_code}: {response.text[:200]}"
    if response.status_code == 429:
        seconds = response.headers.get("retry-after", "")
        raise Unavailable(detail, 1000 * int(seconds) if seconds.isdigit() else 1000)
    # Posts wait while the operator replaces an access token.
    if response.status_code in (401, 503):
        raise Unavailable(detail)
    raise Unconfirmed(detail) if response.is_server_error else Refused(detail)


class Matrix:
    def __init__(self, homeserver: str, token: str) -> None:
        headers = {"authorization": f"Bearer {token}"}
        self.http = httpx.AsyncClient(base_url=homeserver, headers=headers, timeout=TIMEOUT_SECONDS)
        self.user_id = ""
        self.name = ""
        # The rooms that were opened as private chats, by the other user. The homeserver keeps this for us.
        self.direct: dict[str, list[str]] = {}
        self.changing_direct = asyncio.Lock()

    async def request(self, method: str, url: str, **options: Any) -> Json:
        try:
            response = await self.http.request(method, url, **options)
            check(response)
            answer: Json = response.json()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise Unavailable(f"the homeserver can't be reached: {error!r}") from error
        except (httpx.HTTPError, ValueError) as error:
            raise Unconfirmed(f"the homeserver's answer was lost: {error!r}") from error
        return answer

    async def get(self, *segments: str, **query: str | int) -> Json:
        return await self.request("GET", CLIENT + path(*segments), params=query)

    async def get_if_there(self, *segments: str) -> Json:
        try:
            return await self.get(*segments)
        except Refused:
            return {}

    async def put(self, *segments: str, body: Json) -> Json:
        return await self.request("PUT", CLIENT + path(*segments), json=body)

    async def sign_in(self) -> None:
        self.user_id = (await self.get("account", "whoami"))["user_id"]
        self.name = (await self.get_if_there("profile", self.user_id)).get("displayname") or self.user_id
        self.direct = await self.get_if_there("user", self.user_id, "account_data", "m.direct")

    async def sync(self, since: str, wait: bool) -> Json:
        position = {"since": since} if since else {}
        return await self.get("sync", filter=SYNC_FILTER, timeout=SYNC_WAIT_MS if wait else 0, **position)

    async def events_between(self, room: str, start: str, end: str) -> AsyncIterator[Json]:
        """All of a room's events between two syncs, oldest first."""
        while start:
            page = await self.get("rooms", room, "messages", dir="f", to=end, limit=100, **{"from": start})
            for event in page["chunk"]:
                yield event
            start = "" if page.get("end") == start else page.get("end", "")

    async def member(self, room: str, user: str) -> Json:
        return await self.get_if_there("rooms", room, "state", "m.room.member", user)

    async def is_private(self, room: str, user: str) -> bool:
        """Whether a room was opened as a private chat with this user, and nobody else is in it or invited."""
        if room not in self.direct.get(user, []):
            return False
        members = (await self.get_if_there("rooms", room, "members")).get("chunk", [])
        present = {event["state_key"] for event in members if event["content"]["membership"] in ("join", "invite")}
        return present == {self.user_id, user}

    async def accept_invitations(self, news: Json) -> None:
        for room, invitation in news.get("rooms", {}).get("invite", {}).items():
            try:
                await self.accept_invitation(room, invitation.get("invite_state", {}).get("events", []))
            # The room may be on a server that never answers, which must not hold up the other rooms.
            except (Refused, Unconfirmed) as error:
                log.warning("%s did not join %s: %s", self.user_id, room, error)

    async def accept_invitation(self, room: str, state: list[Json]) -> None:
        for event in state:
            if event.get("state_key") == self.user_id and object_at(event, "content").get("is_direct"):
                async with self.changing_direct:
                    await self.add_direct(room, text_at(event, "sender"))
        await self.request("POST", CLIENT + path("rooms", room, "join"), json={})

    async def open_private(self, user: str) -> str:
        async with self.changing_direct:
            for known in reversed(self.direct.get(user, [])):
                if await self.is_private(known, user):
                    return known
            request = {"preset": "private_chat", "is_direct": True, "invite": [user]}
            room: str = (await self.request("POST", CLIENT + "/createRoom", json=request))["room_id"]
            await self.add_direct(room, user)
            return room

    async def add_direct(self, room: str, user: str) -> None:
        if room not in self.direct.setdefault(user, []):
            self.direct[user].append(room)
        await self.put("user", self.user_id, "account_data", "m.direct", body=self.direct)

    async def upload(self, content: bytes, media_type: str) -> str:
        headers = {"content-type": media_type}
        return str(
            (await self.request("POST", "/_matrix/media/v3/upload", content=content, headers=headers))["content_uri"]
        )

    async def download(self, address: str, limit: int) -> bytes:
        server, _, media = address.removeprefix("mxc://").partition("/")
        content = bytearray()
        try:
            url = "/_matrix/client/v1/media/download" + path(server, media)
            async with self.http.stream("GET", url, follow_redirects=True) as response:
                if not response.is_success:
                    await response.aread()
                check(response)
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > limit:
                        raise Refused(f"it is larger than the limit of {limit} bytes")
        except httpx.HTTPError as error:
            raise Unavailable(f"the download broke off: {error!r}") from error
        return bytes(content)
