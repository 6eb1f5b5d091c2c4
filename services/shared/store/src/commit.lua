-- Checks every condition, then makes every write. ARGV is a run of steps, each as: name, argument count, arguments.
-- Conditions come first, so a refusal writes nothing. Returns {} or {refusal, key}.
local GROUP = 'workers'

-- A lane's first entry is copied into the announcement if it is short, which saves its worker a read.
local function announce(stream, lane, head)
  if redis.call('EXISTS', stream) == 0 then
    redis.call('XGROUP', 'CREATE', stream, GROUP, '0', 'MKSTREAM')
    redis.call('SADD', 'queues', stream)
  end
  redis.call('XADD', stream, '*', 'lane', lane, 'head', #head <= 512 and head or '')
end

local steps = {}

function steps.lease(stream, id, fence)
  local held = redis.pcall('XPENDING', stream, GROUP, id, id, 1)[1]
  if not held or held[4] ~= tonumber(fence) then return {'stale', stream} end
end

function steps.expect(expected, command, key, ...)
  if tostring(redis.call(command, key, ...) or '') ~= expected then return {'conflict', key} end
end

function steps.room(lane, limit)
  if redis.call('LLEN', lane) >= tonumber(limit) then return {'full', lane} end
end

function steps.write(...)
  redis.call(...)
end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Records expire by Redis's clock, so an entry of their index stays until it is old by that clock too.
function steps.trim(command, key, from, bound, caller_now, age)
  redis.call(command, key, from, string.format(bound, math.min(tonumber(caller_now), now()) - tonumber(age)))
end

function steps.index(key, member, kept)
  redis.call('ZREMRANGEBYSCORE', key, 0, string.format('%.0f', now()))
  redis.call('ZADD', key, string.format('%.0f', now() + tonumber(kept)), member)
  redis.call('PEXPIRE', key, kept)
end

-- A lane has one announcement for as long as it has entries, so it never has two workers.
function steps.push(stream, lane, entry)
  if redis.call('RPUSH', lane, entry) == 1 then announce(stream, lane, entry) end
end

function steps.finish(stream, id, lane, count)
  redis.call('LTRIM', lane, count, -1)
  redis.call('XACK', stream, GROUP, id)
  redis.call('XDEL', stream, id)
  local head = redis.call('LINDEX', lane, 0)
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
