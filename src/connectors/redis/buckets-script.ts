import { Script } from './server.js';

/**
 * Counts events, all or none. A counter is a string of packed buckets in order of time, and an id is a string with its
 * packed answer. Both layouts are stored, and shared with other releases.
 *
 * `ARGV[1]` has for each event an `EVENT` and its `INCREMENT`s, in which a place is that of a key in `KEYS`.
 * The reply has for each event the length of its answer, and the answer: a `TOTAL` for each increment.
 */
export const ADD = new Script(`
local EVENT = '<I4I4' -- the place of its id, the number of its increments
local INCREMENT = '<I4I4I4dddd' -- the place of its counter, tag, fold, ttl, amount, start, from
local BUCKET, SIZE = '<dddd', 32 -- start, expires, count, value
local TOTAL = '<I4dd' -- tag, count, value
local FOLDS = { function(a, b) return a + b end, math.min, math.max }
local call, pack, read = redis.call, struct.pack, struct.unpack

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stored = call('MGET', unpack(KEYS))
local counters = {}

-- Positions in a counter are those of bytes, from 1. What is stored differs from the position "changed" on.
local function open(place, ttl)
  local buckets, live = stored[place] or '', 1
  while live < #buckets and read('<d', buckets, live + 8) <= now do live = live + SIZE end
  if live > 1 then buckets = string.sub(buckets, live) end
  local changed = live > 1 and 1 or #buckets + 1
  counters[place] = { buckets = buckets, ttl = ttl, changed = changed, isGrown = false, total = false }
  return counters[place]
end

-- Of the buckets from the time "from" to just before the position "own". Events in order go on from the total before.
local function totalBefore(counter, fold, from, own)
  local buckets, known = counter.buckets, counter.total
  local at, count, value, oldest = 1, 0, false, math.huge
  if known and known.own <= own and known.from <= from and from <= known.oldest then
    at, count, value, oldest = known.own, known.count, known.value, known.oldest
  end
  for at = at, own - SIZE, SIZE do
    local start, expires, events, amount = read(BUCKET, buckets, at)
    if start >= from and expires > now then
      count, value, oldest = count + events, value and fold(value, amount) or amount, math.min(oldest, start)
    end
  end
  counter.total = own > 1 and { own = own, from = from, oldest = oldest, count = count, value = value }
  return count, value
end

local function increment(counter, fold, amount, start, from)
  local buckets = counter.buckets
  local after = #buckets + 1
  while after > 1 and read('<d', buckets, after - SIZE) > start do after = after - SIZE end
  local own, expires, count, value = after, 0, 0, 0
  if after > 1 and read('<d', buckets, after - SIZE) == start then
    own = after - SIZE
    expires, count, value = read('<ddd', buckets, own + 8)
  end
  if expires > now then count, value = count + 1, fold(value, amount)
  else expires, count, value, counter.isGrown = now + counter.ttl, 1, amount, true end
  counter.buckets = string.sub(buckets, 1, own - 1) .. pack(BUCKET, start, expires, count, value) .. string.sub(buckets, after)
  if own < counter.changed then counter.changed = own end
  local earlier, folded = totalBefore(counter, fold, from, own)
  return earlier + count, folded and fold(folded, value) or value
end

local request, at, answers = ARGV[1], 1, {}
while at < #request do
  local id, increments
  id, increments, at = read(EVENT, request, at)
  local answer, longest = stored[id] or '', 0
  for _ = 1, increments do
    local place, tag, fold, ttl, amount, start, from
    place, tag, fold, ttl, amount, start, from, at = read(INCREMENT, request, at)
    if not stored[id] then
      answer = answer .. pack(TOTAL, tag, increment(counters[place] or open(place, ttl), FOLDS[fold], amount, start, from))
      if ttl > longest then longest = ttl end
    end
  end
  -- A full Redis refuses the first write of a script, and no later one.
  if not stored[id] then call('SET', KEYS[id], answer, 'PX', longest) end
  stored[id] = answer
  answers[#answers + 1] = pack('<I4c0', #answer, answer)
end

for place, counter in pairs(counters) do
  local key, changed = KEYS[place], counter.changed
  if changed == 1 then call('SET', key, counter.buckets, 'PX', counter.ttl)
  else
    call('SETRANGE', key, changed - 1, string.sub(counter.buckets, changed))
    if counter.isGrown then call('PEXPIRE', key, counter.ttl) end
  end
end
return table.concat(answers)
`);
