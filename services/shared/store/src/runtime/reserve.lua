#!lua flags=allow-oom
-- Holds the most that a model call can cost against all of its limits, or against none.
--
-- KEYS 1:      the team's prefix
-- ARGV 1, 2:   the longest and the shortest answer, in tokens
-- ARGV 3:      whether the caller can wait
-- ARGV 4:      how many times the amount must be free
-- ARGV 5:      the tokens of a last step's answer that must stay affordable, or 0
-- ARGV 6, 7:   the key of the provider's recent requests, and its requests a minute, or 0 for no limit
-- ARGV 8-11:   the hold's owner, id, record, and lifetime in seconds
-- ARGV 12 on:  six for each limit: key, field, most, seconds to keep, base, and rate for each token
--
-- In a counter, `<field>` is what is spent or held, `<field>:held` is what is held, and `<field>:extra` is what owners
-- have added to the limit.
--
-- Returns {'held', answer tokens}, {'over', which limit}, {'low', which limit}, {'busy', 0} or {'paced', milliseconds}.
local tokens, shortest, can_wait = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3] == '1'
local headroom, last_step, pace, per_minute = tonumber(ARGV[4]), tonumber(ARGV[5]), KEYS[1] .. ARGV[6], tonumber(ARGV[7])
local owner, id, record, lifetime = ARGV[8], ARGV[9], ARGV[10], tonumber(ARGV[11])
local MINUTE = 60000

local limits = {}
for at = 12, #ARGV, 6 do
  local limit = {key = KEYS[1] .. ARGV[at], field = ARGV[at + 1], kept = ARGV[at + 3]}
  limit.base, limit.rate = tonumber(ARGV[at + 4]), tonumber(ARGV[at + 5])
  local taken = redis.call('HMGET', limit.key, limit.field, limit.field .. ':held', limit.field .. ':extra')
  limit.free = tonumber(ARGV[at + 2]) + tonumber(taken[3] or 0) - tonumber(taken[1] or 0)
  local left = limit.free - limit.base + (can_wait and tonumber(taken[2] or 0) or 0)
  if last_step > 0 then left = left - limit.base - limit.rate * last_step end
  if limit.rate > 0 then tokens = math.min(tokens, math.floor(left / limit.rate)) end
  if left < 0 or tokens < math.max(shortest, last_step) then return {last_step > 0 and 'low' or 'over', #limits} end
  limits[#limits + 1] = limit
end

for index, limit in ipairs(limits) do
  limit.amount = limit.base + math.ceil(limit.rate * tokens)
  if limit.amount * headroom > limit.free then return can_wait and {'busy', 0} or {'over', index - 1} end
end

local clock = redis.call('TIME')
if per_minute > 0 then
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  local oldest = redis.call('LINDEX', pace, per_minute - 1)
  if oldest and now - oldest < MINUTE then return {'paced', MINUTE - (now - oldest)} end
  redis.call('LPUSH', pace, string.format('%.0f', now))
  redis.call('LTRIM', pace, 0, per_minute - 1)
  redis.call('PEXPIRE', pace, MINUTE)
end

for _, limit in ipairs(limits) do
  local amount = string.format('%.0f', limit.amount)
  redis.call('HINCRBY', limit.key, limit.field, amount)
  redis.call('HINCRBY', limit.key, limit.field .. ':held', amount)
  redis.call('EXPIRE', limit.key, limit.kept)
end
if #limits > 0 then
  redis.call('HSET', KEYS[1] .. 'holds:' .. owner, id, record, id .. ':tokens', tokens)
  redis.call('ZADD', KEYS[1] .. 'holds', clock[1] + lifetime, id .. ' ' .. owner)
end
return {'held', tokens}
