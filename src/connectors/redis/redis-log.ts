import { setTimeout as sleep } from 'node:timers/promises';
import { show, TidemarkError } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import { staleWriter, type StoredLog } from '../../state/stores/store.js';
import { keyPrefix, type RedisServer, Script } from './server.js';

/**
 * One step on a log. The lease only says who may try. What protects is the head, which names the last write: a step
 * is refused unless the head is the one that its writer has read, or an earlier one of its own.
 */
const STEP = new Script(`
local lease, head, log, staged = unpack(KEYS)
local step, writer, millis, seen, number, length = unpack(ARGV, 1, 6)
local holder = redis.call('GET', lease)
if holder and holder ~= writer then return { 'locked' } end
if step == 'release' then redis.call('DEL', lease) return { 'ok' } end

local found = redis.call('GET', head) or ''
local by, last = string.match(found, '^(%x+) (%d+)$')
local isStale = found ~= seen and found ~= '' and by ~= writer
if isStale and step ~= 'open' then return { 'stale' } end
redis.call('SET', lease, writer, 'PX', millis)
if step == 'open' then return { 'ok', found, redis.call('LLEN', log) } end
if step == 'renew' then return { 'ok' } end

-- A call that was given up for lost may still arrive, after later ones.
if by == writer and tonumber(last) >= tonumber(number) then return { 'outdated' } end
local list = (step == 'append' or step == 'verify') and log or staged
if step == 'begin' then redis.call('DEL', staged)
elseif found ~= seen or redis.call('LLEN', list) ~= tonumber(length) then return { 'changed' } end
if step == 'verify' then return { 'ok' } end

for place = 7, #ARGV do redis.call('RPUSH', list, ARGV[place]) end
if step == 'replace' then
  if redis.call('EXISTS', staged) == 1 then redis.call('RENAME', staged, log) else redis.call('DEL', log) end
end
redis.call('SET', head, writer .. ' ' .. number)
return { 'ok' }
`);

type Write = 'append' | 'begin' | 'stage' | 'replace';

/** Chunks in one call: about a megabyte, so that Redis is never held up for long. */
const PAGE = 32;

export class RedisLog implements StoredLog {
  readonly #server: RedisServer;
  readonly #name: string;
  readonly #lease: number;
  readonly #keys: [lease: string, head: string, log: string, staged: string];
  readonly #writer = randomId();
  readonly #closed = new AbortController();
  #head = '';
  #length = 0;
  #writes = 0;

  constructor(server: RedisServer, name: string, lease: number) {
    const prefix = keyPrefix('job', name);
    this.#server = server;
    this.#name = name;
    this.#lease = lease;
    this.#keys = [`${prefix}lease`, `${prefix}head`, `${prefix}log`, `${prefix}staged`];
  }

  /** Takes the lease. With a signal it waits for that, also through an outage once it has met another's. */
  async open(
    onLost: ((reason: unknown) => void) | undefined,
    signal: AbortSignal | undefined,
  ): Promise<void> {
    for (let isOpen = await this.#tryToOpen(); !isOpen; isOpen = await this.#tryToOpen().catch(() => false)) {
      if (!signal) {
        const problem = `is leased to another process. Stop that, or wait ${this.#lease} ms if it has died.`;
        throw new TidemarkError(
          'STORE_LOCKED',
          `The job ${show(this.#name)} in ${this.#server.location} ${problem}`,
        );
      }
      await sleep(this.#lease / 10, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
    void this.#keepLease(onLost);
  }

  async read(): Promise<string[]> {
    const chunks: string[] = [];
    for (let from = 0; from < this.#length; from += PAGE) {
      const page = await this.#server.send('LRANGE', this.#keys[2], `${from}`, `${from + PAGE - 1}`);
      chunks.push(...(page as Buffer[]).map(String));
    }
    await this.verify();
    return chunks;
  }

  async append(chunks: readonly string[]): Promise<void> {
    for (const page of pagesOf(chunks)) {
      await this.#write('append', this.#length, page);
      this.#length += page.length;
    }
  }

  async replace(chunks: readonly string[]): Promise<void> {
    for (const [index, page] of pagesOf(chunks).entries())
      await this.#write(index === 0 ? 'begin' : 'stage', index * PAGE, page);
    await this.#write('replace', chunks.length, []);
    this.#length = chunks.length;
  }

  async verify(): Promise<void> {
    this.#check(await this.#step('verify', this.#writes + 1, this.#length));
  }

  async close(): Promise<void> {
    this.#closed.abort();
    // A lease that cannot be given back runs out.
    await this.#step('release').catch(() => {});
    this.#server.release();
  }

  async #tryToOpen(): Promise<boolean> {
    const [outcome, head, length] = await this.#step('open');
    if (outcome !== 'ok') return false;
    this.#head = head as string;
    this.#length = Number(length);
    return true;
  }

  async #keepLease(onLost: ((reason: unknown) => void) | undefined): Promise<void> {
    const { signal } = this.#closed;
    for (;;) {
      await sleep(this.#lease / 4, undefined, { signal, ref: false }).catch(() => {});
      if (signal.aborted) return;
      // An outage shows in the next write.
      const [outcome] = await this.#step('renew').catch(() => []);
      if (isDeposed(outcome) && !signal.aborted)
        return onLost?.(staleWriter(this.#server.location, this.#name));
    }
  }

  async #write(step: Write, length: number, chunks: readonly string[]): Promise<void> {
    const number = ++this.#writes;
    this.#check(await this.#step(step, number, length, chunks));
    this.#head = `${this.#writer} ${number}`;
  }

  #check([outcome]: string[]): void {
    if (isDeposed(outcome)) throw staleWriter(this.#server.location, this.#name);
    if (outcome !== 'ok') throw new Error('Redis no longer has it as it was last written');
  }

  async #step(
    step: Write | 'open' | 'renew' | 'verify' | 'release',
    number = 0,
    length = 0,
    chunks: readonly string[] = [],
  ): Promise<string[]> {
    const values = [step, this.#writer, `${this.#lease}`, this.#head, `${number}`, `${length}`, ...chunks];
    return ((await this.#server.run(STEP, this.#keys, values)) as unknown[]).map(String);
  }
}

const isDeposed = (outcome: string | undefined): boolean => outcome === 'locked' || outcome === 'stale';

/** There is one even for no chunks. */
function pagesOf(chunks: readonly string[]): string[][] {
  const length = Math.max(1, Math.ceil(chunks.length / PAGE));
  return Array.from({ length }, (_, index) => chunks.slice(index * PAGE, (index + 1) * PAGE));
}
