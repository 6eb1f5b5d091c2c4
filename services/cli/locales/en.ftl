## Set-up. The other commands speak English.

language-name = English
greeting = This sets up Guildhall. You can leave with Ctrl-C at any time; `{ $command } setup` goes on from there.
left = set-up was left; `{ $command } setup` goes on from here
choose-again = Type a name from the list, or a number from 1 to { $count }.
not-shown = (not shown as you type)
waiting = Waiting for your message
waited-too-long = no message came in 15 minutes; `{ $command } channels status --probe` checks the bot, and `{ $command } setup` goes on from here
warning = Warning: { $text }
ask-language = Language (언어)
ask-template = Which team?

## The services

starting = Starting Guildhall
other-home = Guildhall is running at { $address }, but not with this home's config. If it runs another home, stop it first. If an edit of the config was refused, `guildhall doctor` shows why.
start-failed = Guildhall did not start: { $cause }
compose-not-up = the services are not running; run `make up`, and then this command again
running-here = Guildhall is running in this terminal until you press Ctrl-C. After that, `guildhall up` runs it again, and `guildhall service install` keeps it running in the background.
not-running = Guildhall is not running now. Start it with `guildhall up`, or for good with `guildhall service install`.
services-ended = Guildhall has stopped; `guildhall up` shows why

## The model

ask-provider = Which provider?
provider-own = a server of your own
provider-custom = any other OpenAI-compatible server
ask-address = The server's address
ask-model = Model
ask-key = API key
ask-key-if-any = API key, or Enter if it needs none
ask-key-or-keep = API key, or Enter to use { $variable }
ask-for-all = Give { $model } to the agents that can't answer?
ask-another-provider = Set up that provider too?
testing-model = Testing the model with a real call
model-works = { $model } answered and used a tool. It is saved.

## The bot

ask-platform = Which platform?
platform-none = no bot for now; talk in the terminal or the console
platform-unknown = the platform must be { $names }
token-needs-platform = --token needs --platform
make-a-bot = To make a bot on { $platform }:
ask-token-or-keep = Token, or Enter to use { $variable }
ask-new-token = Give it a token now?
ask-other-token = Type the token again? No tries the same one.
checking-bot = Checking the token
bot-works = The token works. Your bot on { $platform } is { $bot }.
bot-invite = To add it to a group or a server, open { $link }
bot-fails = The { $platform } bot `{ $account }` is not connected: { $problem }
bot-first = there is no bot yet; give --platform and --token first

## The owner and the room

write-now = Write to your bot now, in private. Any message will do.
wrote = { $name } ({ $person }) has written.
wrote-with-code = { $name } ({ $person }) has written, and the bot gave them the code { $code }.
ask-is-you = Is that you?
owner-made = { $person } is now an owner. Write to the bot again, and it answers.
owner-first = `last` is the room in which an owner wrote, and there is no owner yet; run `{ $command } setup` first, or give the room's id
ask-room = Put the team in a room now?
write-in-room = Add the bot to a group or a channel, and write any message there.

## The end

setup-done = Set-up is complete.
next-model = Next, give it a model: `{ $command } setup`, or in a script add --provider and --key.
next-stranded = Next, give that provider its key with `{ $command } setup`, or give those agents a model that works with `{ $command } setup --provider NAME --for-all`.
next-bot = To add a bot later: `{ $command } setup`, or in a script add --platform and --token.
next-owner = Next, become its owner: `{ $command } setup`, or in a script add --owner.
next-room = To put the team in a room later: `{ $command } setup`, or in a script add --room.
setup-ways =
    Talk in a terminal:  { $command } chat
    Open the console:    { $link }
