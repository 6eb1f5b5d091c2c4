## Schedules

schedule-faulty = The schedule `{ $schedule }` will not run: { $reason } ({ $path }).
schedule-failed = The schedule `{ $schedule }` failed: { $reason }
schedule-paused = The schedule `{ $schedule }` is paused: it failed { $failures } times in a row. `guildhall cron resume { $schedule }` starts it again.

## Effects that did not happen. They are listed under a scheduled reply.

effect-failed = { $tool } failed
effect-refused = { $tool } was refused
effect-unknown = { $tool } has an unknown outcome
effect-waiting = { $tool } is waiting

## Health checks

check-failing =
    The check `{ $schedule }` is failing ({ $failures } in a row):
    { $reason }
check-passes = The check `{ $schedule }` passes again.
check-exit-code = exit { $code }: { $output }
check-no-number = its output does not end with a number: { $output }
check-above = { $number } is above { $limit }
check-below = { $number } is below { $limit }
http-status = it answered with HTTP { $status }

## Tasks

task-blocked = Task `{ $task }` is blocked: { $reason }.
task-needs-planner = it needs a plan; set tasks.planner to an agent other than { $doer }
task-needs-verifier = it needs a verifier's report; set tasks.verifier to an agent other than { $doer }
task-needs-cross-checker = it needs a cross-check; set tasks.crossChecker to an agent other than { $doer } and { $verifier }, or set tasks.crossCheckModel
task-verdict = ⚠ Task { $task } ({ $name }), by { $doer }: **{ $state }**. Do not count it as done.
task-more-reasons = and { $count } more: `guildhall tasks show { $task }`
task-more-unverified = { $count ->
    [one] ⚠ One more task was not verified. `guildhall tasks list` shows it.
   *[other] ⚠ { $count } more tasks were not verified. `guildhall tasks list` shows them.
}
task-unverified-in-run = ⚠ A step of the run `{ $run }` delegated a task that was not verified. See `guildhall tasks show { $task }`.
# $message is the stored sentence, which is English. $subject is the path, commit, command or reviewer that it is about.
task-difference = { $code ->
    [unreported-change] { $subject } changed, and is not reported
   *[other] { $message }
}

## A reply that waits for review

reply-held = Files were changed, so this reply is held until they pass review (task { $task }).
reply-verified = { $files ->
    [one] ✓ One file changed, passed by { $reviewers } (task { $task }).
   *[other] ✓ { $files } files changed, passed by { $reviewers } (task { $task }).
}
reply-unverified =
    ⚠ Unverified (task { $task }).
    { $facts }
    The reply was:
    { $reply }

## A task's facts. Models and `tasks show` get the English lines too.

facts-differences = Differences:
facts-files = Files changed:
facts-calls = Commands and calls:
facts-checks = Checks, run again:
facts-left-by-checks = Files left by the checks:
facts-reviews = Reviews:
facts-more = and { $count } more
facts-earlier-calls = { $count ->
    [one] one earlier call
   *[other] { $count } earlier calls
}
facts-no-file = No file changed.
facts-no-command = It ran no command.
facts-incomplete = Not every file could be checked. A change to a file that git ignores may be missing from this list.
facts-file-added = { $path } (added)
facts-file-removed = { $path } (removed)
facts-file-edited = { $path } (edited)
facts-command-exited = `{ $command }` exited with { $code }
facts-command-unfinished = `{ $command }` did not run to its end
facts-command-unknown = `{ $command }` has an unknown outcome
facts-review-passed = { $role } ({ $agent }): pass
facts-review-failed = { $role } ({ $agent }): fail
facts-review-missing = { $role } ({ $agent }): no report
facts-repository = Repository { $path }, on no branch:
facts-repository-at = Repository { $path }, on no branch at { $commit }:
facts-repository-on = Repository { $path }, on { $branch }:
facts-repository-on-at = Repository { $path }, on { $branch } at { $commit }:
facts-commit-pushed = new commit { $id } (pushed): { $subject }
facts-commit-not-pushed = new commit { $id } (not pushed): { $subject }
facts-no-commit = no new commit
facts-branch-made = branch { $branch } was made, at { $to }
facts-branch-removed = branch { $branch } was removed
facts-branch-moved = branch { $branch } moved from { $from } to { $to }
facts-uncommitted = uncommitted: { $path }
facts-all-committed = nothing is uncommitted

## Workflows

workflow-refused =
    A workflow file has errors, so it is not used. Its earlier versions keep running.
    { $reason }
webhook-turn-failed = A request to the webhook `{ $name }` got no answer: { $reason } `guildhall explain { $id }` shows more. Further failures in this hour are not reported.
workflow-not-started = The workflow `{ $workflow }` did not start: { $reason }
workflow-live = The workflow `{ $workflow }` passed its gate, and version { $version } is now live.
run-failed =
    ⚠ A run of `{ $workflow }` failed.
    { $reason }
    See `guildhall workflow show { $run }`.
shadow-run-failed =
    ⚠ A shadow run of `{ $workflow }` failed.
    { $reason }
    See `guildhall workflow show { $run }`.
shadow-heading = Shadow run of `{ $workflow }`, for you alone. To correct it, reply with `correct: what was wrong`, or use `guildhall workflow correct { $run }`
shadow-skipped-calls = These calls were not made, since the run is not live (`guildhall workflow show { $run }` has more):
shadow-skipped-call = { $agent } would { $action }

## The words that code adds to a workflow's output

digest-none = None.
digest-no-source = No source could be read.
digest-gap = Gap: { $source } is missing, as { $reason }.
source-refused = its address is not allowed; see tools.web.fetch.allowHosts
source-timed-out = it did not answer
source-unreachable = it could not be reached
source-too-large = it is larger than tools.web.fetch.maxBytes
source-unreadable = { $reason }
source-without-times = { $count ->
        [one] its one item has no time that can be read
       *[other] none of its { $count } items has a time that can be read
    }
source-without-addresses = { $count ->
        [one] its one item has no web address
       *[other] none of its { $count } items has a web address
    }
item-failed = the step { $step } failed for it
digest-more-gaps = There are { $count } more gaps.

## Workflows in chat

no-workflows = The team has no workflows.
run-usage = Write `/run NAME`, and any inputs as `name=value`. The workflows are:
run-started = Started `{ $run }`. Its result goes where its file says.
shadow-run-started = Started `{ $run }` in shadow, so its result comes to the owners alone.
correct-usage = Reply to a workflow's post with `correct: what was wrong` or `reject: why`. For its latest post, you can also write `/correct NAME what was wrong` or `/reject NAME why`.
run-corrected = Noted as a correction of `{ $run }`. The next run will be told.
run-rejected = Rejected `{ $run }`. It does not count toward the gate, and the next run will be told any reason that you gave.
command-not-done = Nothing was done: { $reason }
corrections-recur = Three runs of `{ $workflow }` were corrected in the same way, and none of its steps has a skill to change. `guildhall workflow review { $workflow }` shows them.
skill-proposed =
    Three runs of `{ $workflow }` were corrected in the same way, so there is a proposal to change the skill `{ $skill }`.
    Read it with `guildhall skills workshop inspect { $id }`, and try it with `guildhall workflow check { $workflow } --proposal { $id }`.
case-failed =
    ⚠ The new version of `{ $workflow }` fails the case `{ $case }`, so it stays in shadow.
    { $reason }
    `guildhall workflow check { $workflow }` runs every case again.

## A workflow's review

review =
    {"**"}Review of `{ $workflow }`, the last { $days } days**
    - Runs: { $runs }, of which { $accepted } accepted. Cost: ${ $cost }
    - Tool calls: { $calls }. Retries: { $retries }
    - Gaps: { $gaps }
    - Items dropped: { $dropped }
    - Validator: { $valid } valid in the end; { $refused } had an output refused
    - Delivery: { $delivered } delivered, { $undelivered } failed. Median time: { $seconds } s
    - People: { $corrected } corrected, { $rejected } rejected. Fields: { $fields }
review-run =
    {"**"}{ $day }** `{ $run }`
    - Tool calls: { $calls }
    - Gaps: { $gaps }
    - Validator: { $refusals }
    - Delivery: { $delivery }
    - Correction: { $correction }
review-more = { $count } earlier runs had trouble too.
review-rejected = rejected
review-delivered = delivered
review-not-posted = nothing was posted
