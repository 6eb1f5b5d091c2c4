#!lua flags=allow-oom
-- Raises the stored format. Returns 0, and changes nothing, while a service of format 1 runs.
-- KEYS: the format, the heir. ARGV: the new format, the team's prefix, two of its keys, and the time to set them to.
if redis.call('GET', KEYS[1]) == '1' then
  for _, replica in ipairs(redis.call('ZRANGE', 'replicas', 0, -1)) do
    if redis.call('EXISTS', replica) == 1 then return 0 end
  end
  redis.call('MSET', KEYS[1], ARGV[1], KEYS[2], ARGV[2], ARGV[2] .. ARGV[3], ARGV[5], ARGV[2] .. ARGV[4], ARGV[5])
end
redis.call('SETNX', KEYS[1], ARGV[1])
return 1
