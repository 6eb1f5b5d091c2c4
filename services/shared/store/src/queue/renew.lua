#!lua flags=allow-oom
-- KEYS[1] is the team's prefix. ARGV: consumer, the idle time to set, then stream, entry id and fencing token for each
-- lease. Returns the positions, from 0, of the leases that are no longer held.
local lost = {}
for at = 3, #ARGV, 3 do
  local stream, id = KEYS[1] .. ARGV[at], ARGV[at + 1]
  local held = redis.pcall('XPENDING', stream, 'workers', id, id, 1)[1]
  if held and held[2] == ARGV[1] and held[4] == tonumber(ARGV[at + 2]) then
    -- JUSTID leaves the delivery count, which is the fencing token, as it is.
    redis.call('XCLAIM', stream, 'workers', ARGV[1], 0, id, 'IDLE', ARGV[2], 'JUSTID')
  else
    lost[#lost + 1] = (at - 3) / 3
  end
end
return lost
