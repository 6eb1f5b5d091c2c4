#!lua flags=allow-oom
-- KEYS[1] is the team's prefix. ARGV: consumer, lease time in milliseconds, how many to take at most, then the streams.
-- Returns {stream, entry id, fencing token, lane} for each lapsed lease that it took.
local consumer, lease_time, limit = ARGV[1], ARGV[2], tonumber(ARGV[3])
local taken = {}

for at = 4, #ARGV do
  local stream = KEYS[1] .. ARGV[at]
  if #taken == limit then break end
  -- A stream that has lost its group gives an error, which has no entries.
  for _, lapsed in ipairs(redis.pcall('XPENDING', stream, 'workers', 'IDLE', lease_time, '-', '+', limit - #taken)) do
    local entry = redis.call('XCLAIM', stream, 'workers', consumer, 0, lapsed[1])[1]
    if entry then taken[#taken + 1] = {ARGV[at], entry[1], lapsed[4] + 1, entry[2][2]} end
  end
end
return taken
