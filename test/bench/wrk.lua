-- Given "LOW COUNT SEED", each request names one of COUNT clients from address LOW on, at random.
-- A SEED of 0 fills a table quickly: in order, pipelined, and with requests that the proxy answers itself.
function init(args)
  if not args[1] then return end
  local low, count, seed = tonumber(args[1]), tonumber(args[2]), tonumber(args[3])
  local function from(n, path)
    n = low + n % count
    return string.format("GET %s HTTP/1.1\r\nHost: bench\r\nX-Forwarded-For: %d.%d.%d.%d\r\n\r\n",
      path, n / 2^24, n / 2^16 % 256, n / 2^8 % 256, n % 256)
  end
  if seed ~= 0 then
    math.randomseed(seed)
    request = function() return from(math.random(count), "/") end
    return
  end
  local depth = 16
  local at = -depth -- wrk only inspects the first batch
  request = function()
    local batch = {}
    for i = 1, depth do batch[i], at = from(at, "/fill"), at + 1 end
    return table.concat(batch)
  end
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format('\n{"Requests": %d, "Bytes": %d, "Took": %d, "P99": %d, "Refused": %d, "Broken": %d}\n',
    summary.requests, summary.bytes, summary.duration * 1000, latency:percentile(99) * 1000,
    e.status, e.connect + e.read + e.write + e.timeout))
end
