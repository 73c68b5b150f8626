-- Given "LOW COUNT SEED", each request names one of COUNT clients from address LOW on:
-- at random or, with a SEED of 0, in order.
function init(args)
  if not args[1] then return end
  local low, count, seed = tonumber(args[1]), tonumber(args[2]), tonumber(args[3])
  local at = -2 -- wrk only inspects the first request
  math.randomseed(seed)
  request = function()
    at = seed == 0 and (at + 1) % count or math.random(0, count - 1)
    local n = low + at
    return string.format("GET / HTTP/1.1\r\nHost: bench\r\nX-Forwarded-For: %d.%d.%d.%d\r\n\r\n",
      n / 2^24, n / 2^16 % 256, n / 2^8 % 256, n % 256)
  end
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format('\n{"Requests": %d, "Bytes": %d, "Took": %d, "P99": %d, "Refused": %d, "Broken": %d}\n',
    summary.requests, summary.bytes, summary.duration * 1000, latency:percentile(99) * 1000,
    e.status, e.connect + e.read + e.write + e.timeout))
end
