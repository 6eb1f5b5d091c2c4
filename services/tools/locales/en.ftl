## What a call would do. Each is a verb phrase that fills `$action` below.

action-publish = publish { $title } to { $target }
action-react = react with { $emoji } in { $recipient }
action-send-file = send the file { $file } to { $recipient }
action-send = send a message to { $recipient }
action-exec = run the command { $command }
action-process = type { $text } into the running command { $id }
action-submit = submit a form in the browser to { $site }
action-type = type { $text } in the browser at { $site }
action-write = write the file { $files }
action-edit = change { $files }
action-fetch = open { $url }
action-search = search the web for { $query }
action-group-note = save a note that every conversation reads
action-note = save a note
action-spawn = hand { $agent } the task { $task }
action-config = change the team's config
action-persona = change its own name or persona
action-run-workflow = start the workflow { $workflow }
action-go-on = go on with the workflow { $workflow }
action-add-schedule = schedule { $name }
action-schedule = { $verb ->
    [update] update the schedule { $id }
    [remove] remove the schedule { $id }
    [run] run the schedule { $id }
   *[other] look at the schedule { $id }
    }
action-remote-tool = use { $tool } of the server { $server }
action-tool = use the tool { $tool }
action-tool-on = use the tool { $tool } on { $subjects }
names-and-more = { $names } and { $count } more

## Lengths of time.

hours = { $count ->
    [one] 1 hour
   *[other] { $count } hours
    }
minutes = { $count ->
    [one] 1 minute
   *[other] { $count } minutes
    }
seconds = { $count ->
    [one] 1 second
   *[other] { $count } seconds
    }

## Notices to the owners.

request = **{ $agent }** wants to { $action }.
running-now = **{ $agent }** is going to { $action }.
on-files-of = This uses the files of **{ $agent }**.
arguments-attached = That is only its start. The attached file `{ $file }` has all of it.
call-details =
    Tool: `{ $tool }` · Conversation: `{ $audience }`
    Why you are seeing this: `{ $reason }`
runs-unless-objected = It runs in { $time } unless you object. If you write anything here, it waits until you decide.
waits-for-approval = It waits for your approval. If nobody decides within { $time }, it is refused.
held = Held: **{ $agent }** will not { $action } until you decide, because an owner wrote before it ran. If nobody decides within { $time }, it is refused.
too-late-to-hold = It is too late to hold { $id }. Its wait had already ended, and **{ $agent }** went on to { $action }.
repeating-job-made = ⏰ New repeating job: `{ $id }`, at `{ $when }`. If you did not ask for it, have it removed.

## Buttons, and what each one does.

button-approve = Approve
button-approve-task = Approve for this task
button-approve-all = Approve every command in this task
button-always = Always allow { $host }
button-deny = Deny
scope-once = Allows this call, once.
scope-deny = Refuses this call.
scope-task-command = { $agent } may also run exactly this command again, until its work on this request ends.
scope-task-subjects = { $agent } may also use `{ $tool }` on { $subjects } again, until its work on this request ends.
scope-task-any-command = { $agent } may also run any command at all, until its work on this request ends.
scope-task-any-call = { $agent } may also make any `{ $tool }` call at all, until its work on this request ends.
scope-always-command = From now on, { $agent } may run exactly this command without asking.
scope-always-subjects = From now on, { $agent } may use `{ $tool }` on { $subjects } without asking.
scope-always-pattern = From now on, { $agent } may make any `{ $tool }` call that matches { $pattern } without asking.

## Answers to /approve and /deny.

usage = Write `/approve ID`, `/approve ID task [all]`, `/approve ID always [PATTERN]` or `/deny ID [REASON]`.
approved = Approved { $id }: { $agent } will now { $action }.
how-to-revoke = To take that permission back, run `guildhall approvals revoke { $id }`.
denied = Denied { $id }: { $agent } will not { $action }.
nothing-done = Nothing was done.
no-such-approval = There is no approval with the id { $id }. Check the id, or run `guildhall approvals list`.
already-expired = { $id } has expired and did not run. The agent must ask again.
already-unopposed = { $id } was allowed to run, because nobody objected in time.
already-denied = { $id } was already denied by { $owner }.
already-cancelled = { $id } was cancelled and did not run. { $why }
already-withdrawn = { $id } was withdrawn by { $agent }, and did not run.
already-approved = { $id } was already approved by { $owner }, and runs only once.
asked-each-time = A call like this is asked about each time, so it can't be allowed in advance. Approve { $id } by itself.
not-in-a-task = This call is not part of a task. Approve { $id } by itself.
too-many-grants = There are already { $limit } standing approvals, which is the limit. Revoke one, or approve { $id } by itself.
pattern-too-long = A standing approval's pattern can have at most { $limit } bytes. Give a shorter pattern, or approve { $id } by itself.

## Posted in the conversation when a call that waited did not succeed.

waited-refused = ⚠ The `{ $tool }` call that waited for approval was refused.
waited-failed = ⚠ The `{ $tool }` call that waited for approval failed.
waited-unknown = ⚠ The `{ $tool }` call that waited for approval was interrupted. It may or may not have taken effect.

## Why a call is yellow or red. Several are listed with semicolons between them.

reason-default = { $tool } is { $tier } by default
reason-configured = { $path } makes { $tool } { $tier }
reason-rule = { $path } makes it { $tier }
reason-unlisted-recipient = { $recipient } is outside this conversation, and no rule lists it
reason-approval-step = the workflow has an approval step here
reason-scored = this text scores { $total }, and its target needs { $least }
reason-config-change = it changes the config
reason-persona-change = it changes the agent's own rules
reason-new-host = { $host } is a new host, and approving lets this agent's commands in this conversation reach it from now on
reason-registries = approving lets this agent's commands in this conversation download from PyPI, npm and crates.io from now on
reason-submits = it uses { $element }
reason-submits-typed = it uses { $element }, having typed { $typed }
reason-skills-home = what it installs will run with the secrets of the skill { $skill }
reason-group-note = GROUP_MEMORY.md is read in every conversation
reason-composed-address = the agent composed this address itself, so the address could carry private data
reason-composed-link = the agent composed a link in it, so the link could carry private data
reason-unnamed-destination = neither the person nor an owner named { $destination }
reason-outside-text = the agent had read outside text: { $source }
reason-no-owner-in-chat = no owner can be told in chat
reason-notice-undelivered = its notice reached no owner
reason-owner-wrote = an owner wrote while it waited
reason-more-breaches = { $count ->
    [one] one more guarded change is not listed
   *[other] { $count } more guarded changes are not listed
    }
breach-removed = in { $file }, the guarded number { $name } is removed
breach-added = in { $file }, the guarded number { $name } is new, at { $value }
breach-moved = in { $file }, the guarded number { $name } goes to { $value }, over { $percent }% from the approved { $approved }
breach-words = the words of { $file } change, and they are guarded
breach-unreadable = the guarded file { $file } can't be read now, so the change can't be measured: { $why }
