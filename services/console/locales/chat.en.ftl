## Chat

chat-approve-always = Always allow the same call
chat-approve-task = Allow for the rest of this task
chat-asks = { $agent } asks for approval to use
chat-attach = Attach files
chat-deferred = result comes later
chat-earlier = Show earlier messages
chat-expires = If nobody decides, it expires at
chat-greeting = Say hello to { $agent }
chat-how = Enter sends, and Shift+Enter starts a new line. Paste or drop pictures and files, or send `/help` for the commands.
chat-latest = Latest conversations
chat-list = Conversations
chat-more-choices = Details and more choices
chat-new = New conversation
chat-none-yet = Your conversations will be listed here.
chat-not-sent = The gateway is not responding, so that may not have been sent. It is safe to send it again.
chat-older = Older conversations
chat-owner-decides = An owner has to decide. The answer will appear here.
chat-placeholder = Message { $agent }
chat-remove-file = Remove
chat-runs-by-itself = Unless you object, it runs by itself at
chat-send = Send
chat-steps = { $count ->
    [one] 1 step
   *[other] { $count } steps
}
chat-stop = Stop
chat-too-many-files = A message can have 10 files, of 20 MiB in all. Send the rest in another.
chat-using = Using { $tool }
chat-working = Working
file-unreadable = The file { $name } arrived damaged. Attach it again.
no-reply = The agent chose not to reply.
