#!lua flags=allow-oom
-- Runs commands even while Redis is full. ARGV is a run of commands, each as its number of words and then the words.
-- Returns the last one's reply.
local at, reply = 1, false
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  reply = redis.call(unpack(ARGV, at + 1, last))
  at = last + 1
end
return reply
