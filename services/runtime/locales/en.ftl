## Commands

new-conversation = Started a new conversation.
unknown-command = /{ $command } is not a command.
nothing-to-continue = There is nothing to continue. For a day after a turn has stopped at a limit, /continue lets it go on, and /continue 5 gives it $5.
continue-after-reset = The conversation has been reset since that turn, so it can't go on. Ask again.
memory-how = /memory NUMBER shows one change whole, and /memory undo NUMBER takes it back.
memory-no-changes = No note here has been corrected or consolidated yet.
memory-no-such-change = There is no such change. /memory lists the latest.
memory-correction = Change { $number }, { $time }: a correction
memory-consolidation = Change { $number }, { $time }: new notes were folded into MEMORY.md
memory-undone = Change { $number }, { $time }: undone
memory-undo-for-owners = In a room, only an owner can undo a change.
memory-changed-since = Those lines have changed since, so nothing was undone. Undo the later change first, or edit MEMORY.md.
memory-failed = The notes can't be used: { $cause }
nothing-to-compact = There is nothing to compact.
no-summary = The model wrote no summary, so nothing was compacted.
compacted =
    Compacted { $turns ->
        [one] 1 turn
       *[other] { $turns } turns
    } into a summary: from about { $before } tokens to { $after }.
status-model = Model: `{ $model }`, with a window of { $tokens } tokens
status-no-model = Model: none can be used
status-session = Session: `{ $session }`
status-conversation =
    Conversation: { $turns ->
        [one] 1 turn
       *[other] { $turns } turns
    }, about { $tokens } tokens
status-conversation-with-summary =
    Conversation: { $turns ->
        [one] 1 turn
       *[other] { $turns } turns
    } and a summary, about { $tokens } tokens
status-spent-in-session = Spent in this session: { $amount }
status-queue-mode = Queue mode: { $mode }
status-spent-today = Spent today: { $amount } of { $budget }
status-working = Working for { $seconds } s, with { $waiting } more waiting
usage-tokens = Tokens: { $sent } sent, { $received } received
usage-lately = Spent in the last { $days } days: { $amount }
model-how = Choose with /model and a number or a name.
model-how-for-owners = Choose with /model and a number or a name. As an owner, you can name any other as `provider/model`.
model-not-offered = `{ $model }` does not name one of the models that you can choose:
model-not-changed = The model was not changed. { $cause }
choice-holds = This holds here until /{ $command } default.
effort-now = Reasoning: { $effort }
effort-unset = Reasoning: as the model does by itself
effort-how = Choose with /think and one of off, minimal, low, medium, high, xhigh and max.

## While a reply is written, and its files

at-work = ⚙️ Using `{ $tool }`…
listening = 🎧 Listening…
file-not-sent = ⚠ A file was not sent: `{ $cause }`
too-many-files = ⚠ Only the first { $limit } files were sent.

## A turn that ends without an answer

agent-removed = Agent { $agent } is no longer in the config, so it can't answer.
message-set-aside = I have set this message aside: the service stopped each time that I worked on it. Try a shorter one, or one without its attachments. `guildhall logs` may show the cause.
too-many-tries = I tried many times, but could not finish this. A service may be down: `guildhall status` shows which.
cannot-start = I can't start: { $cause }
interrupted = Interrupted by a newer message.
schedule-paused = `{ $schedule }` is paused: { $agent } found nothing to do { $count } times in a row (`budget.idleRuns`). It runs again once somebody writes to that agent.

## Budgets. $budget is one of the four budget-of phrases, and $amount is dollars or amount-tokens.

amount-tokens = { $count } tokens
budget-of-turn = this turn's budget of { $amount }
budget-of-agent = { $agent }'s budget of { $amount } a day
budget-of-sender = your budget of { $amount } a day
budget-of-team = the team's budget of { $amount } a day
budget-spent = I stopped: too little is left of { $budget }.
budget-spent-today = I stopped: too little is left of { $budget }. It starts again at midnight.
budget-held = I stopped: calls that are still running have reserved the rest of { $budget }. Try again in a moment.
owners-turn-budget = A turn of { $agent } has reached its budget of { $amount }.
owners-agent-budget = Agent { $agent } has reached its budget of { $amount }.
owners-sender-budget = `{ $sender }`, talking to { $agent }, has reached its budget of { $amount }.
owners-team-budget = The team has reached its budget of { $amount }.
owners-budget-held = This counts the calls that are still running.
owners-budget-remedy = To allow more, raise `{ $setting }`.

## Limits. The model is also shown the first two in English. They are the $reason of wrapped-up.

budget-nearly-spent = { $budget } is nearly spent
steps-nearly-used = this turn's { $count } steps are nearly used up
wrapped-up = (I had to wrap up: { $reason }.)
stopped-at-steps = I stopped: this turn reached its budget of { $count } steps (`budget.stepsPerTurn`).
stopped-in-loop = I stopped: I was in a loop, and had called `{ $tool }` { $count } times with the same result.
owners-turn-at-limit = Turn `{ $turn }` of { $agent } ended at a limit. { $reply }
continue-offer = An owner can let me go on for { $amount } more with /continue.
button-continue = Continue for { $amount } more
button-cancel-task = Cancel task { $task }

## Guards

suspicious =
    { $sign ->
        [repeated] Notice: your message asks the same thing { $limit } times, so the owner has been told.
        [long] Notice: your message is longer than { $limit } characters, so the owner has been told.
       *[encoded] Notice: your message holds an encoded block, so the owner has been told.
    }
suspicious-refused =
    { $sign ->
        [repeated] Notice: your message asks the same thing { $limit } times, so it was not read, and the owner has been told.
        [long] Notice: your message is longer than { $limit } characters, so it was not read, and the owner has been told.
       *[encoded] Notice: your message holds an encoded block, so it was not read, and the owner has been told.
    }
owners-suspicious =
    { $sign ->
        [repeated] A message from `{ $sender }` to { $agent } asks the same thing { $limit } times.
        [long] A message from `{ $sender }` to { $agent } is longer than { $limit } characters.
       *[encoded] A message from `{ $sender }` to { $agent } holds an encoded block.
    } See `guildhall explain { $message }`.
reply-withheld = My reply was withheld, because it held something confidential. The owner has been told.
owners-withheld = A reply of { $agent } was withheld: it held { $secret }. Turn: `{ $turn }`.

## Lines under a reply

demo-label = (Demo: a tiny local model wrote this. Put a provider's key in .env for real answers.)
receipt-exit-code = `{ $tool }` failed with exit code { $code }
receipt-failed = `{ $tool }` failed
receipt-refused = `{ $tool }` was refused
receipt-pending = `{ $tool }` is pending, and has not run yet
receipt-unknown = `{ $tool }` was cut off, and its outcome is unknown
receipt-more = and { $count } more
tally =
    { $tools ->
        [one] 1 tool
       *[other] { $tools } tools
    } run, { $files ->
        [one] 1 file
       *[other] { $files } files
    } changed
tally-files-unknown =
    { $tools ->
        [one] 1 tool
       *[other] { $tools } tools
    } run, and it is not known whether files changed
tally-partial =
    { $tools ->
        [one] 1 tool
       *[other] { $tools } tools
    } run, at least { $files ->
        [one] 1 file
       *[other] { $files } files
    } changed; not all could be seen
reply-cut-off = (The reply was cut off at { $limit }.)
length-limit =
    { $limit ->
        [budget] { $tokens } tokens, because little is left of the budget
        [model] { $tokens } tokens, which is the model's `maxTokens`
        [request] { $tokens } tokens, which is all that this request could ask for
        [window] { $tokens } tokens, which is half of the model's `contextWindow`
       *[setting] { $tokens } tokens, by `maxOutputTokens`
    }

## Models. Each model- phrase follows the name of a model and a colon.

models-down =
    No model can answer just now. I will keep trying for up to { $minutes ->
        [one] 1 minute
       *[other] { $minutes } minutes
    }.
no-model-answered = No model could answer.
model-none = no model is set up. Run `guildhall setup`, put a provider's key, such as ANTHROPIC_API_KEY, in the home's .env, or set agents.defaults.model in guildhall.json5. `guildhall models list` shows the providers
model-unknown = unknown model: { $remedy }
model-secret-missing = { $cause }
model-did-you-mean = Did you mean `{ $model }`?
model-retired = { $fact }. Name { $replacement }
model-unreadable = its answer could not be read. Check the provider's `api` and `baseUrl`
model-unreachable = it can't be reached. Check that it is running, and its `baseUrl`
model-bad-settings = its `baseUrl`, key or headers are not valid in a request. Check them
model-broke-off = its reply broke off
model-timed-out = it did not finish in { $seconds } s. Raise the provider's `timeoutSeconds`
model-cooling = it is rate-limited for another { $seconds } s
model-paced = `requestsPerMinute` is used up for another { $seconds } s
model-rejected = the provider rejected the request
model-too-long = the message is too long for it. Send less, or start afresh with /new
model-bad-call = its tool call was malformed
model-no-credit = the account has no credit left
model-bad-key = the provider refused the key. Copy it from the provider again; `guildhall setup` saves it
model-denied = the provider denied access
model-rate-limited = it is rate-limited
model-redirects = its address redirects. Correct `baseUrl`
model-overloaded = the provider is failing or overloaded
model-not-found = it was not found. Check the model's name and `baseUrl`
model-declined = it declined to answer
model-stopped-early = it stopped early
model-window-full = its context window filled up. Start afresh with /new
model-cut-off = its reply was cut off at { $limit }
model-call-as-text = it wrote a tool call as text. Check that its server has tool calling turned on
model-empty-reply = its reply was empty
model-no-vision = it can't see images. Set `imageModel` to one that can
model-no-embeddings = its API has no embeddings
model-missing-vectors = it did not give one vector for each text
model-stream-too-long = it sent an event of over 8 MiB, or a stream of over 256 MiB
model-too-many-calls = it asked for more than 64 tool calls at once
model-reply-too-long = its reply was longer than 1 MiB
model-calls-too-long = its tool calls were longer than 1 MiB
model-reasoning-too-long = its reply and reasoning were longer than 3 MiB
model-too-many-parts = its reply had more than 1,024 parts
model-no-audio = its API takes and makes no sound
model-sound-too-long = its recording was larger than 8 MiB. Have it say less
