## The headline of a decision. It follows the name of a message, or stands alone with a capital letter.

outcome-answer = goes to { $agents }
outcome-context = kept as context, with no answer
outcome-workflow = handled by code
outcome-drop = dropped
agents-and = { $first } and { $second }

## Where a rule's key stands in the config file.

key-set = { $path }, line { $line }
key-unset = { $path } is not set
key-unset-near = { $path } is not set, near line { $line }

## The other lines of a decision.

fix = Fix: { $fix }
session = Session: { $session }, seen by { $audience }

## The answer to /why.

why-headline = Message { $message }: { $headline } ({ $reason }).
why-rule = Why: { $rule }
hand-off-stopped = The hand-off from { $from } to { $to } was stopped: { $rule }
turn-unfinished = The turn of { $agent } has not ended yet.
turn-silent = In its turn, { $agent } chose to say nothing.
turn-failed = The turn of { $agent } failed: no model answered.
turn-refused = The turn of { $agent } was stopped by a limit or a command.
turn-undelivered = The turn of { $agent } ended, but its reply could not be posted.

## Room that runs short.

shortage-effect = { $state ->
        [full] so new messages are refused
       *[low] and new messages will be refused if it fills further
    }
shortage-redis = Redis is { $percent }% full, { shortage-effect }. `guildhall storage status` shows what holds the space. Run `guildhall storage prune`, or raise Redis's `maxmemory`.
shortage-disk = The home's disk has { $free } MiB left, { shortage-effect }. Free some space, or lower `transcriptDays` and `attachmentDays` and run `guildhall storage prune`.
shortage-objects = Nothing can leave Redis, so it will fill: { $cause }. Check `GUILDHALL_OBJECTS_URL`, and the folder or bucket that it names.
