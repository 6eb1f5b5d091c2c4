## Reviewing a change

apply-anyway = Apply anyway
change-refused = Nothing was changed. { $reasons }
changed-meanwhile = This was changed elsewhere after you opened it. Applying your text would undo that change, as the lines below show.
close = Close
config-error = Error:
config-overtaken = The settings were changed elsewhere in the meantime, so nothing was applied. Close this and review your change again.
large-removal = This removes a lot:
mend-and-review = This can't be applied as it is. Go back, correct it, and review it again.
moved-permissions = Permissions that change
moved-routes = Messages that are handled differently
new-warning = New warning:
nothing-changed = You have changed nothing.
review-change = Review the change
saved = Saved.

## Used on several pages

console-or-api = Console or API
default = default
edit = Edit
person-on = { $platform } user { $id }
private-on = Private chat on { $platform }
remove = Remove
room-on = { $platform } room { $id }
save = Save
settings = Settings
technical-details = Technical details
time-zone = Time zone

## Overview and inbox

continue-setup = Continue the set-up
inbox-empty = Nothing is waiting for you. Requests for approval, new people and messages that could not be sent appear here.
quiet-day = The team has answered nothing in the last day. Write to a bot, or talk to an agent here.
services-down = These services are not answering: { $names }. Run `guildhall status` to see why.
system-details = Services and errors
talk-to-team = Open the chat

## Messages, memory and the audit log

from-conversation = From a conversation
go-to-bots = Open the bots' settings
go-to-inbox = Open the inbox
go-to-rooms = Open the rooms' settings
system = System

## Models

add-provider = Add a provider
fallbacks = Backup models
fallbacks-help = One on each line. They are tried in order when the model fails.
fallbacks-need-model = Backup models need a model to back up. Choose one, or clear them.
models = Models
models-in-use = What each agent uses
own-model = its own
own-model-help = Leave it empty to use the team's model.
team-model = The team's model
team-model-help = Written as `provider/model`. If it is empty, the first provider that has a key is used.

## Bots

add-bot = Add a bot
answering-agent = Agent that answers
approved-people = People who were approved
revoke-everywhere = Revoke on all bots
bot-enabled = The bot is on
default-agent = The default agent
heard-in-rooms = People who are heard in rooms
heard-in-rooms-help = One user id on each line, or `*` for everyone. If it is empty, the listed people are heard.
listed-people = Listed people
listed-people-help = One user id on each line.
no-such-bot = There is no such bot. It may have been removed.
private-anyone = Anyone
private-listed = Only the listed people
private-nobody = Nobody
private-pairing = Listed and approved people
remove-bot = Remove the bot
waiting-to-send = Waiting to be sent
who-writes-privately = Who may write to it in private

## Rooms

add-room = Add a room
add-room-hint = Invite the bot to the room and mention it there. The room then appears at the top of this page. If you know the room's id, you can enter it here.
any-room = Any other { $platform } room
any-server = Any other { $platform } server
any-topic = Any other { $platform } topic
heard-here = People who are heard here
heard-here-help = One user id on each line. If it is empty, the setting of the server or the bot applies.
listen-here = Add this room
mention-needed = Only messages that mention the bot
mention-not-needed = Every message
mention-unset = As set for the server or the bot
no-rooms = No room has been added yet.
no-such-room = There is no such room. It may have been removed.
other-agents = Agents that can be called by name
other-agents-help = The bot's own agent answers here in any case.
remove-room = Remove from the list
room-enabled = Listen in this room
room-own-id = Room id
room-server-id = Server id, if it is in one
rooms = Rooms
rooms-need-bot = A room is heard through a bot. Add a bot first.
server-on = { $platform } server { $id }
topic-on = { $platform } topic { $id }
unheard-rooms = Somebody wrote here and got no answer

## Budgets, owners, keys and the file

as-above = As above
budget-of-team = The whole team, in a day
budget-per-answer = One answer
budget-per-day = Each agent, in a day
budget-per-person = One person who is not an owner, in a day
budget-settings = Budgets
budgets-hint = The most that may be spent, in US dollars. An agent stops at a limit, and says so.
config-file = Config file
config-text-hint = Every setting is in this file. A key that is written in it is masked here, and stays as it is unless you replace it.
guided-setup = Guided set-up
key-empty = Paste the key's value.
key-missing = missing
key-name-help = Such as `OPENAI_API_KEY`.
key-of-process = Set outside .env, so it can't be changed here
key-set = set
key-value = Value
key-value-help = It is saved in `.env` and used at once. It is never shown again.
keys = Keys
language-of-each = Each person's own
no-limit = No limit
not-an-amount = “{ $text }” is not an amount. Enter a number such as 5 or 0.50.
own-budgets = An agent's own limit for a day
owners = Owners
owners-and-language = Owners and language
owners-help = One on each line, such as `{ $platform }:42`. Owners approve risky actions, and the agents' own notes belong to the first. To add somebody without their id, have them write to a bot, and approve them in the Inbox.
remove-key = Remove this key?
remove-key-hint = Whatever uses it stops working, and the value can't be brought back from here.
replaces-refused-edit = The file holds an edit that was refused, which this page does not show. Applying your text replaces it.
save-key = Save the key
team-language = The team's language
team-language-help = The language of the notices that the bots post.
time-zone-help = Such as `Asia/Seoul`. Schedules and the times on these pages go by it.
write-key = Add or replace a key

## Agents

add-agent = Add an agent
add-agent-lead = Next you write its persona. It starts with reading files and using its memory, and you can give it more tools.
agent-files-stay = The agent's files and conversations are kept.
agent-gone = There is no such agent. It may have been removed.
agent-id-help = Lower-case letters, digits, `-` and `_`, such as `writer`. People call it with `@` and this id.
emoji = Emoji
file-agents = How it works
file-memory = What it remembers
file-soul = Who it is
file-user = What it knows about you
gets-work-from = Agent that may hand it work
hands-work-help = In a room it mentions them. Elsewhere it needs the tool `sessions_send`.
hands-work-to = Hands work to
is-default = Answers when no other agent is chosen
nobody = Nobody
persona = Persona
remove-agent = Remove the agent
role-help = A few words that tell its teammates what it is for.

## Tools

tier-green = Runs at once
tier-off = Off
tier-red = Asks first
tier-yellow = Runs unless you object
tool-kept-off = { $tool } can't be turned on here, because `{ $key }` keeps it off. Change that key under Settings, in the config file.
tool-rules = Where each of these is set
tools-held = Tools that it has
tools-lacking = Tools that still need something: { $count }

## What a built-in tool does, looked up by its name

does-apply-patch = Changes several files at once
does-browser = Uses web pages in a browser
does-cron = Sets reminders and schedules
does-edit = Changes part of a file
does-exec = Runs commands in a sandbox
does-gateway = Reads and changes the team's settings
does-image = Looks at pictures
does-memory-get = Reads a note
does-memory-search = Searches its notes and conversations
does-memory-write = Writes a note
does-message = Sends messages and files
does-persona = Changes its own persona
does-process = Looks after commands that keep running
does-publish = Publishes text to a site or a repository
does-read = Reads files
does-score = Scores an article
does-sessions-history = Reads another conversation
does-sessions-list = Lists conversations
does-sessions-send = Hands work to a teammate
does-sessions-spawn = Starts a task whose result is checked
does-skill-propose = Proposes a skill
does-task-report = Reports on a task
does-tts = Speaks its answer
does-web-fetch = Reads a web page
does-web-search = Searches the web
does-workflow = Runs workflows
does-write = Writes files

## Files and skills

create-file = Write a new file
delete-file = Delete the file
deleted-too = The rest of the skill is deleted too
file-overtaken = The file was changed elsewhere in the meantime, so nothing was saved. Close this and review your change again: your text is still there.
new-file = new
new-file-name = Name of a new file
new-skill-name = Name of a new skill, such as weekly-report
skill-hosts = Sites that it could then reach
skill-how = Write the steps here.
skill-when = Say in one sentence when to use this skill.
trust-hint = The scripts of a skill that you trust run without asking. Read its files first.
trust-skill = Trust this version
write-skill = Write a new skill

## Schedules and tasks

add-schedule = Add a schedule
daily-at = Every day at { $time }
every-interval = Every { $interval }
no-more-runs = No more runs
no-work = Nothing is scheduled, and no task has been started.
not-a-time = “{ $text }” is not a time of day. Enter one such as 09:00 or 18:30.
once-at = Once, at { $time }
pause = Pause
remove-schedule = Remove the schedule
repeat = Repeats
repeat-cron = By a cron expression
repeat-daily = Every day
repeat-every = At an interval
repeat-once = Only once
repeat-weekdays = Monday to Friday
resume = Resume
schedule-message = What the agent is told
schedule-name-help = Letters, digits, `-`, `_` and `.`, such as `morning-news`.
schedule-set-elsewhere = This is a heartbeat or a workflow's schedule. Change it in the config file, or in the workflow's own file.
send-result-to = Send the result to
start-task = Start a task
start-task-lead = The agent works on its own, and its report is compared with what really changed. The result appears here, not in a chat.
task-checks-help = Optional. Commands that must succeed afterwards, one on each line. The agent needs the tool `exec`.
task-files-help = Optional. One path in the agent's workspace on each line.
task-goal = What is to be done
to-nobody = Nowhere
to-owners = The owners
weekdays-at = Weekdays at { $time }
when-help = A time of day such as `09:00`, an interval such as `30m`, a date such as `2027-03-01T09:00`, or an expression such as `0 9 * * 1`.

## Hand-offs

all-steps = All steps
asked = Asked
came-back = Came back
earlier-hand-offs = Earlier hand-offs, not shown: { $count }
hand-offs = Hand-offs
hand-offs-lead = Who asked whom, for what, and what came back.
no-hand-offs = No agent has handed work to another lately. When one does, you can watch it here.
task-details = Details

## Why a message got its outcome, looked up by the router's word

reason-account-disabled = The bot is off
reason-api = Sent to the agent directly
reason-bot = Written by another bot
reason-bot-loop = Too many bot messages in a row
reason-command = A command
reason-direct = A private message
reason-dm-disabled = Private messages are off
reason-dm-not-allowed = The sender may not write in private
reason-edit = An edit of an earlier message
reason-guild-not-listed = The server has not been added
reason-inbox-full = Too many messages are waiting
reason-listener = The room answers every message
reason-mentioned = Mentioned
reason-no-binding = No agent is chosen for it
reason-webhook = A signed request came
reason-event-not-listed = The webhook does not list this event
reason-unsigned = The signature is missing or wrong
reason-stale = The request is too old
reason-replayed = The same request came before
reason-oversized = The request is too large
reason-unreadable = The request could not be read
reason-unknown-address = Nothing takes requests at this address
reason-not-ready = The config is not ready for this request
reason-no-mention = The bot was not mentioned
reason-not-owner = Only an owner may do that
reason-not-speech = Not something that a person said
reason-own-message = One of the team's own posts
reason-pairing = The sender is waiting for approval
reason-piece = Part of a longer message
reason-rate-limit = The sender wrote too often
reason-replied-to = A reply to the bot
reason-room-disabled = The room is off
reason-room-not-listed = The room has not been added
reason-rooms-disabled = Rooms are off for this bot
reason-sender-not-allowed = The sender is not heard here
reason-thread = In the bot's thread
reason-unknown-account = The bot is not in the settings
reason-unknown-agent = The agent does not exist

## What brought a version of the config, looked up by the router's word

origin-env = A key changed
origin-file = The file was edited
origin-patch = Console, command or agent
origin-rollback = Rollback
origin-signal = Reload
origin-start = Start-up

## The criteria of a workflow's gate, looked up by their keys in lower case

criterion-accepteddays = Days with an accepted result
criterion-correctedfieldsperday = Fields corrected in a day
criterion-deliveryfailures = Failed deliveries
criterion-unauthorizedcalls = Tool calls that were refused
criterion-unsupportedevents = Events without a source
criterion-validatorpercent = Runs with a valid output (%)
