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

-- A counter's buckets have indexes from 0. Those from "changed" on are in "fresh", so that no event copies the string.
local function open(place, ttl)
  local buckets, live = stored[place] or '', 1
  while live < #buckets and read('<d', buckets, live + 8) <= now do live = live + SIZE end
  if live > 1 then buckets = string.sub(buckets, live) end
  local size = #buckets / SIZE
  local last = size > 0 and size - 1 or 0
  local fresh = { [last] = size > 1 and string.sub(buckets, -SIZE) or buckets }
  counters[place] = {
    buckets = buckets, size = size, changed = last, fresh = fresh, ttl = ttl,
    isTrimmed = live > 1, isGrown = false, total = false,
  }
  return counters[place]
end

local function startAt(counter, index)
  if index >= counter.changed then return (read('<d', counter.fresh[index])) end
  return (read('<d', counter.buckets, index * SIZE + 1))
end

-- The index of the first bucket that starts at "time" or later, which is at most "high".
local function search(counter, time, high)
  if startAt(counter, 0) >= time then return 0 end
  local low = 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if startAt(counter, middle) < time then low = middle + 1 else high = middle end
  end
  return low
end

-- Of the buckets from the time "from" to just before the index "own". Events in order go on from the total before.
local function totalBefore(counter, fold, from, own)
  local buckets, fresh, known = counter.buckets, counter.fresh, counter.total
  local first, count, value, oldest = 0, 0, false, math.huge
  if known and known.own <= own and known.from <= from and from <= known.oldest then
    first, count, value, oldest = known.own, known.count, known.value, known.oldest
  else first = search(counter, from, own) end
  for index = first, own - 1 do
    local bucket = fresh[index]
    local start, expires, events, amount = read(BUCKET, bucket or buckets, bucket and 1 or index * SIZE + 1)
    if start >= from and expires > now then
      count, value = count + events, value and fold(value, amount) or amount
      if start < oldest then oldest = start end
    end
  end
  counter.total = { own = own, from = from, oldest = oldest, count = count, value = value }
  return count, value
end

local function increment(counter, fold, amount, start, from)
  local fresh, own = counter.fresh, counter.size - 1
  local found, expires, count, value = -math.huge, 0, 0, 0
  if own >= 0 then found, expires, count, value = read(BUCKET, fresh[own]) end
  if found < start then own = own + 1
  elseif found > start then
    own = search(counter, start, own)
    for index = own, counter.changed - 1 do
      fresh[index] = string.sub(counter.buckets, index * SIZE + 1, (index + 1) * SIZE)
    end
    counter.changed = math.min(counter.changed, own)
    found, expires, count, value = read(BUCKET, fresh[own])
  end
  if found ~= start then
    for index = counter.size, own + 1, -1 do fresh[index] = fresh[index - 1] end
    counter.size, expires = counter.size + 1, 0
  end
  if expires > now then count, value = count + 1, fold(value, amount)
  else expires, count, value, counter.isGrown = now + counter.ttl, 1, amount, true end
  fresh[own] = pack(BUCKET, start, expires, count, value)
  if own == 0 then counter.total = false return count, value end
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
  local key, fresh, first, last = KEYS[place], counter.fresh, counter.changed, counter.size - 1
  local kept, rest = first * SIZE, first == last and fresh[last] or table.concat(fresh, '', first, last)
  if kept == 0 then call('SET', key, rest, 'PX', counter.ttl)
  elseif counter.isTrimmed then call('SET', key, string.sub(counter.buckets, 1, kept) .. rest, 'PX', counter.ttl)
  else
    call('SETRANGE', key, kept, rest)
    if counter.isGrown then call('PEXPIRE', key, counter.ttl) end
  end
end
return table.concat(answers)
`);
