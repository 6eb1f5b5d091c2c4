"""A bridge between Guildhall and Matrix. docs/bridges.md says how to run it."""

import asyncio
import contextlib
import itertools
import logging
import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import quote

import bridge_pb2 as pb
import calls
import events
import grpc
from ids import to_guildhall
from matrix import Json, Matrix, Refused, Unavailable, Unconfirmed

ATTACH = "/guildhall.gateway.v1.BridgeService/Attach"
# A call may hold a file. The pings find a gateway that has vanished without closing the stream.
CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 32 << 20),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
]
RETRY_SECONDS = 2

log = logging.getLogger("bridge")


class Stream:
    """One attachment to a gateway. When it ends, all work on it stops, and the next one does that work again."""

    def __init__(self, bots: dict[str, Matrix], state: Path) -> None:
        self.bots = bots
        self.state = state
        self.outgoing: asyncio.Queue[pb.AttachRequest] = asyncio.Queue()
        self.sequence = itertools.count(1)
        self.acks: dict[int, asyncio.Future[pb.BridgeAck]] = {}

    async def run(self, gateway: str, token: str) -> None:
        async with grpc.aio.insecure_channel(gateway, CHANNEL_OPTIONS) as channel, asyncio.TaskGroup() as tasks:
            attach = channel.stream_stream(ATTACH, pb.AttachRequest.SerializeToString, pb.AttachResponse.FromString)
            async for response in attach(self.requests(), metadata=(("authorization", f"Bearer {token}"),)):
                match response.WhichOneof("kind"):
                    case "welcome":
                        taken = {account.account_id for account in response.welcome.accounts}
                        log.info("attached for %s", ", ".join(sorted(taken)))
                        for left in self.bots.keys() - taken:
                            log.warning("Guildhall's config has no enabled account %r, so that bot is idle", left)
                        for account in response.welcome.accounts:
                            tasks.create_task(self.listen(account))
                    case "ack":
                        self.acks.pop(response.ack.sequence).set_result(response.ack)
                    case "call":
                        tasks.create_task(self.answer(response.call))
            raise ConnectionError("the gateway ended the stream")

    async def requests(self) -> AsyncIterator[pb.AttachRequest]:
        bots = [
            pb.BridgeBot(account_id=key, user_id=to_guildhall(bot.user_id), name=bot.name)
            for key, bot in self.bots.items()
        ]
        yield pb.AttachRequest(hello=pb.BridgeHello(bots=bots, can_edit=True, discards_repeats=True))
        while True:
            yield await self.outgoing.get()

    async def answer(self, call: pb.BridgeCall) -> None:
        self.outgoing.put_nowait(pb.AttachRequest(result=await calls.perform(self.bots[call.account_id], call)))

    async def listen(self, account: pb.BridgeAccount) -> None:
        """Moves a bot's saved position only past what the gateway has stored. The gateway drops what comes twice."""
        matrix = self.bots[account.account_id]
        file = position_file(self.state, matrix)
        since, problem = file.read_text(), ""
        while True:
            try:
                news = await matrix.sync(since, wait=not problem)
                await self.forward(account, since, news)
            except (Refused, Unavailable, Unconfirmed) as error:
                problem = self.report(account, problem, str(error))
                await asyncio.sleep(RETRY_SECONDS)
                continue
            problem = self.report(account, problem, "")
            since = news["next_batch"]
            save(file, since)

    def report(self, account: pb.BridgeAccount, last: str, problem: str) -> str:
        if problem != last:
            log.warning("%s: %s", account.account_id, problem or "the homeserver answers again")
            health = pb.BridgeHealth(account_id=account.account_id, problem=problem)
            self.outgoing.put_nowait(pb.AttachRequest(health=health))
        return problem

    async def forward(self, account: pb.BridgeAccount, since: str, news: Json) -> None:
        matrix, rooms = self.bots[account.account_id], news.get("rooms", {})
        commands = {command.name for command in account.commands}
        await matrix.accept_invitations(news)
        # People write in a new chat before the bot has joined it.
        for room in [*rooms.get("invite", {}), *rooms.get("join", {})]:
            try:
                async for event in matrix.events_between(room, since, news["next_batch"]):
                    if message := await self.read(matrix, room, event, commands):
                        message.account_id = account.account_id
                        await self.hand_over(message)
            except Refused as error:
                log.warning("%s can't read %s: %s", account.account_id, room, error)

    async def read(self, matrix: Matrix, room: str, event: Json, commands: set[str]) -> pb.BridgeEvent | None:
        try:
            return await events.read(matrix, room, event, commands)
        except ValueError as error:
            log.warning("%s is skipped, since its text is not valid Unicode: %s", event["event_id"], error)
            return None

    async def hand_over(self, message: pb.BridgeEvent) -> None:
        message.sequence = next(self.sequence)
        ack = self.acks[message.sequence] = asyncio.get_running_loop().create_future()
        self.outgoing.put_nowait(pb.AttachRequest(event=message))
        if refusal := (await ack).refusal:
            log.warning("Guildhall refused %s: %s", message.message_id, refusal)


def position_file(state: Path, bot: Matrix) -> Path:
    return state / quote(bot.user_id, safe="")


def save(file: Path, position: str) -> None:
    draft = file.with_name(file.name + ".new")
    draft.write_text(position)
    draft.replace(file)


async def prepare(bot: Matrix, state: Path) -> None:
    """A new bot starts from now, so that it does not answer all that its rooms have ever said."""
    await bot.sign_in()
    if not position_file(state, bot).exists():
        news = await bot.sync("", wait=False)
        await bot.accept_invitations(news)
        save(position_file(state, bot), news["next_batch"])


def setting(name: str) -> str:
    return os.environ.get(name) or sys.exit(f"{name} is not set. See docs/bridges.md.")


async def main() -> None:
    gateway, token = os.environ.get("GUILDHALL_GATEWAY_ADDR", "127.0.0.1:7701"), setting("GUILDHALL_BRIDGE_TOKEN")
    state = Path(os.environ.get("MATRIX_STATE", "state"))
    state.mkdir(parents=True, exist_ok=True)
    # `ACCOUNT=TOKEN` for each bot, or one token alone for the account `default`.
    entries = [entry.strip().rpartition("=") for entry in setting("MATRIX_TOKENS").split(",")]
    bots = {account or "default": Matrix(setting("MATRIX_HOMESERVER"), secret) for account, _, secret in entries}
    while True:
        try:
            for bot in bots.values():
                await prepare(bot, state)
            await Stream(bots, state).run(gateway, token)
        except* (grpc.aio.AioRpcError, ConnectionError, Refused, Unavailable, Unconfirmed) as errors:
            cause = errors.exceptions[0]
            log.warning("trying again: %s", cause.details() if isinstance(cause, grpc.aio.AioRpcError) else cause)
        await asyncio.sleep(RETRY_SECONDS)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main())
