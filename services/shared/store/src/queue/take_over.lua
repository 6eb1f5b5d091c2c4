-- ARGV: consumer, lease time in milliseconds, how many to take at most, then the streams.
-- Returns {stream, entry id, fencing token, lane} for each lapsed lease that it took.
local consumer, lease_time, limit = ARGV[1], ARGV[2], tonumber(ARGV[3])
local FORGET_AFTER = 3600000
local taken = {}

local function forget_departed_consumers(stream)
  for _, info in ipairs(redis.call('XINFO', 'CONSUMERS', stream, 'workers')) do
    local name, pending, idle = info[2], info[4], info[6]
    if pending == 0 and idle > FORGET_AFTER and name ~= consumer then
      redis.call('XGROUP', 'DELCONSUMER', stream, 'workers', name)
    end
  end
end

for at = 4, #ARGV do
  local stream = ARGV[at]
  if #taken < limit and redis.call('EXISTS', stream) == 1 then
    for _, lapsed in ipairs(redis.call('XPENDING', stream, 'workers', 'IDLE', lease_time, '-', '+', limit - #taken)) do
      local entry = redis.call('XCLAIM', stream, 'workers', consumer, 0, lapsed[1])[1]
      if entry then taken[#taken + 1] = {stream, entry[1], lapsed[4] + 1, entry[2][2]} end
    end
    forget_departed_consumers(stream)
  end
end
return taken
