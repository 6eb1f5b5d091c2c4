## Refusals

owners-only = Only an owner can do that.
inbox-full = Too many messages are waiting here, so this one was not taken. Send it again later.
rate-limited = You have reached the limit on messages, so this one was not taken. Send it again later.

## Pairing

pairing-offer =
    I don't know you yet, so your message was not read. You are `{ $person }`.

    Within the hour, whoever runs me can let you in with:

    `guildhall pairing approve { $code }`
pairing-offer-first =
    I have no owner yet, so your message was not read. You are `{ $person }`, and your code is `{ $code }`.

    If you are setting me up, confirm that code in the set-up, or run this within the hour:

    `guildhall pairing approve { $code } --owner`

    Whoever runs me can let somebody else in with the same command, without `--owner`.
paired = You are in. Send your message again.
paired-as-owner = You are in, as an owner. Send your message again.

## Other commands

# The name of a new thread, when the message has no text to name it after.
untitled-thread = Reply
continuing = { $agent } continues from where it stopped.
workflow-command-forwarded = Passed on. `guildhall workflow runs NAME` shows what came of it.
command-forwarded = Passed on. `guildhall approvals list` shows what still waits.

## /whoami

you-are-owner = You are `{ $person }`, an owner.
you-are-not-owner = You are `{ $person }`, not an owner.
notes-are-separate = Your notes and conversations are your own, apart from the first owner's.
your-room = Room: `{ $id }`
your-thread = Thread: `{ $id }`
your-server = Server: `{ $id }`
your-workspace = Workspace: `{ $id }`
your-roles = Your roles: `{ $ids }`
your-bot = Bot account: `{ $id }`

## /why

why-bad-link = I can't explain that: the link does not lead to one message. Copy the link of the message itself.
why-unknown-room = I can't explain that: no message has come from a { $platform } room named @{ $name }.
why-not-stored = No such message is stored. `guildhall explain --recent` lists them.
why-not-from-here = No such message has reached me from this room. To ask about another room, ask me in private.

## /stop

stopped-by-command = Stopped by /stop.
stopped-heading = Stopped:
stopped-reply = a reply by { $agent }
stopped-hand-off = a hand-off to { $agent }
stopped-sub-agent = the sub-agent { $agent }
stopped-task = task { $id }, { $title }
stopped-call = call { $id }, in which { $agent } wanted to { $action }
stopped-process = { $command }, which { $agent } was running in the background
# $work is one of the six entries above.
stopped-in-tool = { $work }, in the middle of `{ $tool }`
stopped-entry =
    { $count ->
        [one] - { $work }
       *[other] - { $work } ({ $count } of them)
    }
stopped-more = - and { $count } more
nothing-is-undone = What was already changed or sent is not undone.
nothing-running = Nothing was running.
nothing-of-yours-running = Nothing of yours was running.
others-work-continues = Work that others asked for continues. Only they or an owner can stop it.
no-such-task = No task { $id } is open here, so nothing was stopped.
task-is-not-yours = Task { $id } continues. Only the person who asked for it, or an owner, can cancel it.
task-cancelled-by = Task { $id } was cancelled by { $person }.
task-stopped = Stopped task { $id }.

## Notices to the owners

result-not-delivered = A result for `{ $audience }` was not delivered: it is private to one owner, and no bot can reach them. If they have another id in `owners`, join the two in `session.identityLinks`; `guildhall doctor` shows how.
room-moved = The room `{ $old }` has a new id, `{ $new }`. Put that in the config in place of the old one, or the bots will no longer hear it or post there.

## /start and /help

greeting = Hello, I am { $agent }. Write or talk to me, or send me a photo or a file.
help =
    - /new starts a new conversation.
    - /stop stops what I am doing.
    - /status shows how things stand.
    - /model shows or changes the model.
    - /think shows or changes how hard it reasons.
    - /usage shows what has been spent.
    - /compact summarises the conversation so far.
    - /memory shows or undoes changes to my notes.
    - /whoami shows your id.
help-for-owners =
    For owners:
    - /approve and /deny decide a waiting request.
    - /continue lets a turn go on past a limit.
    - /run starts a workflow, and /correct or /reject judges its post.
    - /why explains what became of a message.

## Hand-offs

hand-off-stopped = ⚠ { $to } did not get this from { $from }, { $rule ->
        [edge] because the config lets no work pass between them
        [forms-only] because only forms may pass between them
        [in-room] because that agent does not answer in this room
        [ping-pong] because it has been asked once already
        [hops] because this request has used all of its hand-offs
       *[other] because a rule stopped it
    }. An owner can ask /why.
