#!lua flags=allow-oom
-- Gives one partition its group, and each of its lanes exactly one announcement.
-- KEYS[1] is the team's prefix. ARGV: the stream, then lanes that may lack an announcement.
-- Returns how many announcements it added or removed.
local TEAM, GROUP, FORGET_AFTER = KEYS[1], 'workers', 3600000
local stream, announced, mended = TEAM .. ARGV[1], {}, 0

if redis.call('EXISTS', stream) == 0 or #redis.call('XINFO', 'GROUPS', stream) == 0 then
  redis.call('XGROUP', 'CREATE', stream, GROUP, '0', 'MKSTREAM')
end
redis.call('SADD', TEAM .. 'queues', ARGV[1])

-- An announcement works if a worker holds it, or if it comes after the last one that was handed out.
local works, last_handed_out = {}, redis.call('XINFO', 'GROUPS', stream)[1][8]
for _, held in ipairs(redis.call('XPENDING', stream, GROUP, '-', '+', redis.call('XLEN', stream) + 1)) do
  works[held[1]] = true
end
for _, entry in ipairs(redis.call('XRANGE', stream, '(' .. last_handed_out, '+')) do works[entry[1]] = true end

for _, entry in ipairs(redis.call('XRANGE', stream, '-', '+')) do
  local id, lane = entry[1], entry[2][2]
  if announced[lane] or not works[id] or redis.call('EXISTS', TEAM .. lane) == 0 then
    -- The lane may still need an announcement that works.
    ARGV[#ARGV + 1] = lane
    redis.call('XACK', stream, GROUP, id)
    redis.call('XDEL', stream, id)
    mended = mended + 1
  else
    announced[lane] = true
  end
end

for at = 2, #ARGV do
  if not announced[ARGV[at]] and redis.call('EXISTS', TEAM .. ARGV[at]) == 1 then
    redis.call('XADD', stream, '*', 'lane', ARGV[at], 'head', '')
    announced[ARGV[at]], mended = true, mended + 1
  end
end

for _, info in ipairs(redis.call('XINFO', 'CONSUMERS', stream, GROUP)) do
  local name, pending, idle = info[2], info[4], info[6]
  if pending == 0 and idle > FORGET_AFTER then redis.call('XGROUP', 'DELCONSUMER', stream, GROUP, name) end
end
return mended
