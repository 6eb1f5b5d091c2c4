## The frame, signing in and errors

foreign-origin = Changes are accepted only from the console's own pages. Open the console and try again there.
gateway-offline = The gateway is not responding.
language-name = English
link-expired = This link has been used or has expired. Run `guildhall console` for a new one.
live = Live
not-allowed = Not allowed
not-found = Not found
not-signed-in = Not signed in
operator = Operator
operator-only = This page needs an operator's token.
refused = Refused
service-down = A service is down
service-failed = A service failed
service-timeout = The service did not answer in time. Reload the page to see the current state.
service-token = That token is for the services. Sign in with a person's token.
session-ended = Your session has ended. Sign in again.
sign-in = Sign in
sign-in-hint = Run `guildhall console` for a one-time link, or paste the token that `guildhall token` prints.
sign-out = Sign out
skip-to-content = Skip to the content
token = Token

## Forms and lists

first-page = First page
fix = Fix
next-page = Next page

## Used on several pages

after = After
agent = Agent
agents = Agents
any = Any
approvals = Requests for approval
approve = Approve
audience = Conversation with
audit-log = Audit log
before = Before
bot = Bot
chat = Chat
config-version = Config version
cost = Cost
file-empty = This file is empty.
files = Files
files-changed = Files changed
filter = Filter
guild = Guild
history = History
inbox = Inbox
message = Message
messages = Messages
model = Model
no-bots = No bot is set up yet. Add one under Settings.
outcome = Outcome
overview = Overview
reason = Reason
reject = Reject
room = Room
routes = Routing
rule = Rule
state = State
time = Time
tool = Tool
trace = Trace
version = Version
who = Who
work = Work

## Overview

bots = Bots
budgets = Today's spending and budget
errors-by-hour = Errors and warnings, by hour
latest-errors = Latest errors and warnings
log-sample = Only the latest { $count } lines of the log are counted.
longest-wait = Longest wait
message-sample = Only the latest { $count } messages are counted.
overview-lead = What is waiting for you, and how the team is doing.
queue = Queue
queues = Queues
replicas = Running copies
seconds = { $count } s
service = Service
services = Services
spending-by-day = Spending, by day
spent = Spent
turns-by-hour = Answers, by hour
waiting = Waiting
whole-team = Whole team

## Inbox

apply = Apply
approval = Approval
back-to-inbox = Back to the inbox
call-effect = What the call does
comment = Comment
coverage = Approval applies to
coverage-once = This call only
coverage-same-target = Always, for the same target
coverage-target-in-task = The same target, for the rest of the task
coverage-tool-in-task = Every call of this tool, for the rest of the task
dead-letters = Messages that could not be sent
decided-by = Decided by
denial-comment = Reason, if you deny it
deny = Deny
discard = Discard
expires = Expires
files-agent = Uses the files of
go-to-chat = Go to the chat
inbox-lead = Everything that is waiting for a person's decision.
make-owner = Also make this person an owner
pairing-code = Code
pairing-requests = People who want to talk
parts-sent = Parts already sent
person = Person
read-the-change = Read the change
result = Result
revoke = Revoke
runs-at = Unless denied, runs at
send-again = Send again
skill-proposals = Skill proposals
standing-approvals = Standing approvals

## Messages and turns

cause = Cause
context-and-files = Context and files
delivery = Delivery
earlier-summary = Summary of earlier turns
ended = Ended
exit-code = Exit code
explain = Explain
hand-off-to = Hand-off to { $agent }
message-id = Message id or link
messages-lead = Every message that reached a bot, and what happened to it.
model-call = Model call
no-matching-messages = No message here matches. Try removing a filter.
no-messages = No message has come yet. Write to a bot, or say hello in Chat.
not-set = not set
open-in-jaeger = Open in Jaeger
other-copies = Other bots that received it
reply = Reply
rules = Rules
sender = Sender
text-not-kept = Text not stored
turn-of = What { $agent } did
unanswered = not answered
usage = { $cost } · { $tokens ->
        [one] { $tokens } token
       *[other] { $tokens } tokens
    }

## Chat

no-such-agent = There is no such agent. Add it to `agents.list` in guildhall.json5.

## Routes and the config

allowed-senders = Allowed senders
answers-to = Answers
changed-keys = Changed keys
config-history = Config history
doctor = Doctor
doctor-hint =
    Runs the same checks as `guildhall doctor`: lint, then the services, Redis, the bots and the models. It contacts each chat platform and model provider.
edit-refused = The latest edit to the config was refused. The previous version is still in use.
example-message = Example message
findings = Problems found
gains = Permissions gained
lint = Problems in the settings
lint-partial =
    This gateway can't see the team's workspaces, folders and programs, so they were not checked. Run `guildhall doctor` to check them too.
loses = Permissions lost
mentions-bot = Mentions the bot
more-routes = { $count ->
        [one] One more route changes.
       *[other] { $count } more routes change.
    }
no-difference = The two versions are the same.
no-findings = No problems were found.
origin = Changed by
passed-checks = Checks that passed
roll-back-here = Roll back to this version
rollback-changes = What a rollback would change
rollback-refused =
    Nothing was rolled back, for these reasons:
    { $reasons }
room-id = Room id (leave empty for a private message)
route-map = Who answers where
run-doctor = Run the checks
sender-id = Sender id
sender-is-bot = The sender is a bot
server-id = Server or workspace id
text = Text
trial-hint = See how a message would be routed. Nothing is sent or stored.
try-it = Try it
try-message = Try a message
version-changes = What this version changed
version-invalid = That is not a version number. Choose a version from the config history.
version-number = Version { $number }
where = Where

## Agents

agents-lead = Who is on the team, and what each may do.
allowed-by = Allowed by
built-in-default = Built-in default
bytes = Size in bytes
daily-budget = Daily budget
folder-empty = This folder is empty.
further-rules = Other rules
id = Id
memory = Memory
memory-hint = Search the notes in the same way as the agent does.
model-by-key = None yet: add a provider
name = Name
no-matching-notes = No note matches. Try other words.
no-sessions = Nobody has talked to this agent yet. Say hello in Chat.
no-skills = No skills yet. A skill is a set of instructions that the agent reads when it needs them.
owner = Owner
search = Search
search-words = Words or a question
session = Session key
sessions = Conversations
show = Show
skills = Skills
tier-set-by = Tier set by
tools = Tools
tools-not-allowed = Other tools
turns = Answers
workspace = Workspace

## Tasks, workflows and schedules

accepted-runs = Accepted runs
artifacts = Outputs
attempt-number = Attempt { $number }
attempts = Attempts
branch = Branch
cancel-the-task = Cancel the task
checks = Checks
claim = What the agent reported
correct-output = The correct output
correction = Correction
cost-per-run = Cost per accepted run
criterion = Criterion
delegator-report = Report to the agent that gave the task
evidence = Evidence coverage
facts = What really changed
failures = Failures
field = Field
gate = Quality gate
live-version = Version in use
measured = Measured
mode = Mode
must-change = Files that must change
must-not-touch = Files that must not change
new-commits = New commits
next-run = Next run
no-report = The agent did not report.
no-runs = This workflow has not run yet. Start with a test run.
none = None
not-pushed = Not pushed
override-reason = Reason to promote it anyway
plan = Plan
promote = Promote
pushed = Pushed
rehearsed-calls = What a live run would have done
reject-output = Reject the whole output
required = Required
retries = Retries
reviewer = Reviewer
roll-back = Roll back
run = Run
run-named = Run { $id }
run-now = Run now
runs = Runs
save-the-correction = Save the correction
schedule = Schedule
schedules = Schedules
shadow-version = Version on trial
step = Step
run-sources = Sources
run-source = Source
run-items = Items
run-dropped = Dropped
steps = Steps
task = Task
tasks = Tasks
test-run = Test without delivering
uncommitted = Uncommitted files
verdict = Verdict
when = When
work-lead = Schedules, tasks and workflows. A task is done only when its result has been checked.
workflow = Workflow
workflows = Workflows

## The guild

adopted-from = Adopted from
advice = Advice
ask-for-changes = Ask for changes
author = Author
awaiting-approval = Awaiting approval
board = Board
checking-links = The links are still being checked.
closed = Closed
consistency = Consistency with the persona (0 to 100)
consistency-invalid = Enter a whole number from 0 to 100.
dead-link = dead link
decline-review = Decline to review
draft-label = Paste an article, as Markdown with its frontmatter
further-links = Further links, which are not checked: { $count }
impact = Impact
in-review = In review
lane-returned = Returned to the author
leaderboard = Leaderboard
line-number = Line { $number }
links-and-copies = Links and near-copies
member = Member
near-copy = near-copy
no-members = No members yet. Add one with `guildhall guild member`.
no-submissions = Nothing has been submitted. Post an article in the guild's room, or run `guildhall guild submit`.
no-such-page = There is no such page.
points = Points
publish = Publish
published = Published
published-at = Published at
rank = Rank
reassign = Reassign
reassign-from = The reviewer to replace
reassign-to = The member who gets it (empty for the usual choice)
reviews = Reviews
role = Role
score = Score
score-draft = Score a draft
score-it = Score it
score-scale = / 100 · Grade { $grade } · Pass mark { $mark }
second-opinion = Second opinion
shared-wording = About { $percent }% of the shorter text
small-fix = small fix
unchecked-link = not checked
unpublish = Unpublish
update-of = Update of
vacant-place = A place that nobody has
your-review = Your review

## Audit log

action = Action
audit-lead =
    What was done and what was refused. Each entry holds the hash of the one before, so tampering can be detected.
chain = Hash chain
check-chain = Check for tampering
day = Day (YYYY-MM-DD)
entry = Entry
first-broken-entry = First broken entry
intact-entries = Intact entries
kind = Kind
latest-hash = Latest hash
no-audit-entries = No entries. Tool calls, approvals and config changes are logged as they happen.

## The guild: a score's categories, looked up by the scorer's names

category-citations = citations
category-freshness = freshness
category-length = length
category-readability = readability
category-schema = schema
category-statistics = statistics
category-structure = structure
category-stuffing = keyword stuffing
category-tables = tables

## States. `state-<value>` is looked up for each value of an enum

state-admin = admin
state-all = every message
state-answer = answered
state-answered = answered
state-applied = applied
state-approval = approval
state-approve = approve
state-approved = approved
state-awaiting-approval = awaiting approval
state-awaiting-countersign = awaiting an owner's approval
state-broken = broken
state-cancelled = cancelled
state-changes = changes requested
state-checking = checking
state-connected = connected
state-connecting = connecting
state-context = read, not answered
state-corrected = corrected
state-created = created
state-creator = creator
state-dead = given up
state-delivered = delivered
state-delivering = delivering
state-denied = denied
state-disabled = disabled
state-done = done
state-down = down
state-drop = dropped
state-edited = edited
state-error = error
state-expired = expired
state-failed = failed
state-failing = failing
state-fast-track = fast track
state-gated = requirements not met
state-lacking = lacks something
state-granted = granted
state-green = runs at once
state-hand-off = hand-off
state-held = held
state-in-review = in review
state-in-use = in use
state-intact = intact
state-live = live
state-major = major
state-mentions = mentions only
state-not-met = not met
state-nothing = nothing
state-off = off
state-ok = ok
state-passed = passed
state-paused = paused
state-pending = pending
state-planning = planning
state-published = published
state-process = background command
state-publishing = publishing
state-queued = queued
state-read = read
state-ready = ready
state-red = needs approval
state-refused = refused
state-rehearsed = recorded, not run
state-reject = reject
state-rejected = rejected
state-removed = removed
state-retired = retired
state-return = result returned
state-returned = returned
state-review = needs review
state-reviewing = reviewing
state-revoked = revoked
state-running = running
state-schedule = schedule
state-webhook = webhook
state-send = agent's message
state-sending = sending
state-sent = sent
state-shadow = on trial
state-silent = no reply
state-simple = simple
state-skipped = skipped
state-spawn = delegation
state-spectator = spectator
state-stale = out of date
state-standard = standard
state-stopped = stopped
state-succeeded = succeeded
state-test = test
state-unknown = unknown
state-unopposed = no objection
state-unpublished = unpublished
state-unpublishing = unpublishing
state-unspecified = unknown
state-unverified = unverified
state-up = up
state-verified = verified
state-waiting = waiting
state-warning = warning
state-withdrawn = withdrawn
state-workflow = workflow
state-working = working
state-yellow = runs unless you object
