#!lua flags=allow-oom
-- Checks every condition, then makes every write. KEYS[1] is the team's prefix. ARGV is a run of steps, each as: name,
-- argument count, arguments. Conditions come first, so a refusal writes nothing. Returns {} or {refusal, key}.
-- It runs even while Redis is full, so that accepted work can finish. The router refuses new work well before that.
local TEAM, GROUP = KEYS[1], 'workers'

local function open(stream)
  if redis.call('EXISTS', TEAM .. stream) == 0 then
    redis.call('XGROUP', 'CREATE', TEAM .. stream, GROUP, '0', 'MKSTREAM')
    redis.call('SADD', TEAM .. 'queues', stream)
  end
end

-- A lane's first entry is copied into the announcement if it is short, which saves its worker a read.
local function announce(stream, lane, head)
  open(stream)
  redis.call('XADD', TEAM .. stream, '*', 'lane', lane, 'head', #head <= 512 and head or '')
end

local steps = {}

function steps.lease(stream, id, fence, holder)
  local held = redis.pcall('XPENDING', TEAM .. stream, GROUP, id, id, 1)[1]
  if not held or held[2] ~= holder or held[4] ~= tonumber(fence) then return {'stale', stream} end
end

function steps.expect(expected, command, key, ...)
  if tostring(redis.call(command, TEAM .. key, ...) or '') ~= expected then return {'conflict', key} end
end

function steps.room(lane, limit)
  if redis.call('LLEN', TEAM .. lane) >= tonumber(limit) then return {'full', lane} end
end

-- Redis does not undo a script that fails, so each key that a write could fail on is looked at first.
function steps.type(key, wanted)
  local found = redis.call('TYPE', TEAM .. key).ok
  if found ~= wanted and found ~= 'none' then return {'damaged', key} end
end

function steps.write(command, key, ...)
  redis.call(command, TEAM .. key, ...)
end

function steps.shift(from, to, count)
  for _ = 1, tonumber(count) do redis.call('LMOVE', TEAM .. from, TEAM .. to, 'LEFT', 'RIGHT') end
end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Records expire by Redis's clock, so an entry of their index stays until it is old by that clock too.
function steps.trim(command, key, from, bound, caller_now, age)
  redis.call(command, TEAM .. key, from, string.format(bound, math.min(tonumber(caller_now), now()) - tonumber(age)))
end

function steps.index(key, member, kept)
  local index, time = TEAM .. key, now()
  redis.call('ZREMRANGEBYSCORE', index, 0, string.format('%.0f', time))
  redis.call('ZADD', index, string.format('%.0f', time + tonumber(kept)), member)
  redis.call('PEXPIRE', index, kept)
end

-- A lane has one announcement for as long as it has entries, so it never has two workers.
function steps.push(stream, lane, entry)
  if redis.call('RPUSH', TEAM .. lane, entry) == 1 then announce(stream, lane, entry) end
end

function steps.finish(stream, id, lane, count)
  redis.call('LTRIM', TEAM .. lane, count, -1)
  redis.call('XACK', TEAM .. stream, GROUP, id)
  redis.call('XDEL', TEAM .. stream, id)
  local head = redis.call('LINDEX', TEAM .. lane, 0)
  if head then announce(stream, lane, head) end
end

local at = 1
while at <= #ARGV do
  local last = at + 1 + tonumber(ARGV[at + 1])
  local refusal = steps[ARGV[at]](unpack(ARGV, at + 2, last))
  if refusal then return refusal end
  at = last + 1
end
return {}
