## The command menu. A description has at most 100 characters.

menu-new = Start a new conversation
menu-new-argument = Its first message
menu-stop = Stop the reply, and all the work that follows from this conversation
menu-status = Show how things stand
menu-status-argument = The id of what you are asking about, if any
menu-model = Show or change the model
menu-model-argument = Its name or number, or default
menu-think = Show or change how hard the model reasons
menu-think-argument = off, low, medium, high or default
menu-usage = Show what has been spent
menu-help = List the commands
menu-compact = Summarise the conversation so far
menu-compact-argument = What the summary must keep
menu-memory = Show or undo changes to the notes
menu-memory-argument = The number of a change, or undo and its number
menu-continue = Go on with a turn that stopped at a limit
menu-continue-argument = How many more dollars it may spend
menu-whoami = Show your id and this room's
menu-why = Explain what became of a message
menu-why-argument = The message's link or id
menu-approve = Approve a waiting request
menu-deny = Deny a waiting request
menu-run = Start a workflow
menu-run-argument = Its name, and any inputs as name=value
menu-correct = Correct a workflow's post
menu-reject = Reject a workflow's post
menu-correct-argument = The workflow's name, and what was wrong
menu-code-argument = The request's code
menu-file-argument = A Markdown file

## Seen only by the person who pressed a button or used a slash command.

command-refused = That was not accepted ({ $reason }). The operator can see why with: guildhall explain { $id }
command-not-stored = That could not be stored. Try again.
command-missing = Add a command: { $commands }.

## Posts

# The title of a forum post that was given none.
forum-post-title = Update
# Above a post that could not be sent until the person wrote.
post-waited = Written at { $time }
# The button that opens a list of choices. It has at most 20 characters.
choose-from-list = Choose
dead-letter =
    A post by { $agent } to { $recipient } could not be delivered: { $cause }

    See `guildhall channels dead-letters`.

## In place of a post's buttons

decided-approved = ✅ Approved
decided-denied = ❌ Denied
decided-expired = ⌛ Expired
decided-unopposed = ✅ Nobody objected
decided-cancelled = 🚫 Cancelled
decided-continued = ▶️ Continued
decided-finished = 🏁 The task has ended
