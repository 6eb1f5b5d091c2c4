## Steps

step-team = Team
step-model = Model
step-bot = Bot
step-owner = Owner
step-room = Room

## Templates

template-solo = One assistant, with reminders, the web and files
template-team = Five roles in one room, led by a commander
template-brief = A daily news brief, checked against its sources
template-weekly = A weekly report from an API and a CSV file
template-autonomous = A writer that works alone, within your limits
template-guild = A creator guild that scores, reviews and publishes
sequel-brief = The brief's sources are in `workflows/daily-brief.json5`. The manual's `walkthroughs/reliable-workflow.md` takes it live.
sequel-weekly = The report's sources are in `workflows/weekly-report.json5`. `guildhall workflow check weekly-report` tries it on made-up figures.
sequel-autonomous = The writer works once an hour from now on, and needs your topic and blog. The manual's `walkthroughs/autonomous-agent.md` shows how.
sequel-guild = The guild also needs a bot for Herald, its rooms and its members. The manual's `walkthroughs/content-guild.md` shows how.
template-unknown = There is no template `{ $name }`. Choose one of { $names }.
template-too-late = This home has a team already, which a template never replaces. To try `{ $name }`, set GUILDHALL_HOME to a new folder.

## What is missing

gap-no-model = No model is set up, so no agent can answer.
gap-unusable-model = The agent { $agent } can't answer, because { $model } can't be used: { $problem }.
gap-demo-model = Only the small demo model answers. It is too weak for real work.
gap-no-owner = Nobody owns the bots yet, so approvals and reports reach no one in chat.

## Models

provider-unknown = There is no such provider. Choose one of { $names }.
key-garbled = That key has a space or another character that no key has; copy it again.
address-needed = { $provider } needs its server's address, beginning with http:// or https://.
model-needed = { $provider } has no default, so name the model that it serves.
model-failed = { $model } did not pass the test, so nothing was saved: { $problem }.

## Bots

platform-unknown = The platform must be { $names }.
bot-refused = The bot can't work on { $platform } yet, so nothing was saved: { $problem }
account-taken = The account `{ $account }` is the bot { $bot }. To add another bot, give it an account id or an agent of its own.
bot-known = { $bot } is connected already, as the account `{ $account }`. Another account needs a bot of its own.
bot-unknown = There is no { $platform } bot with the account id `{ $account }`. Add the bot first.
owner-unknown = `{ $who }` is neither a code that waits nor the id of a person on a platform that has a bot. Write to the bot to get a code, which lasts an hour.

## Rooms and agents

no-rooms = A bot on { $platform } has private chats only, and no rooms.
room-not-an-id = `{ $room }` is not a room's id. Write a message in the room, and it can be chosen without one.
server-needed = A room on { $platform } also needs its server's id.
room-listed = The config has rules for room { $room } already, and they stay. `guildhall routes` shows who answers there.
room-added = The bot now answers everyone in room { $room } who mentions it.
room-added-team = The team now hears everyone in room { $room }. { $lead } answers by default; name { $others } to ask another.
agent-exists = There is an agent `{ $id }` already. Choose another id.
agent-unknown = There is no agent `{ $id }`. The agents are { $ids }.
