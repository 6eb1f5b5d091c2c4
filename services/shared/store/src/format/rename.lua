#!lua flags=allow-oom
-- Gives each key in ARGV the prefix KEYS[1], unless another service has done so already.
for _, key in ipairs(ARGV) do
  if redis.call('EXISTS', key) == 1 then redis.call('RENAME', key, KEYS[1] .. key) end
end
