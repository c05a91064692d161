import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inSlices } from '../../../common/slices.js';
import { Codec } from '../../../state/checkpoint/codec.js';
import type { Fetched } from '../client/fetcher.js';
import { Outgoing, PIECE } from '../client/outgoing.js';
import { Transactions } from '../transactions.js';
import { Changelog } from './changelog.js';
import { MemoryDisk } from './memory-disk.js';

/** A partition as a list of records. Transactions against a real broker are in test/servers. */
class Partition {
  records: Fetched[] = [];
  end = 0;

  append(outgoing: Outgoing) {
    for (const { key, value } of outgoing.records.get('state')?.get(0) ?? [])
      this.records.push({ offset: this.end++, key: key ?? null, value, timestamp: 0, headers: [] });
  }

  /** Of the records before an offset, keeps the last of each key. */
  compact(before = this.end) {
    const last = new Map(
      this.records.filter(({ offset }) => offset < before).map((record) => [String(record.key), record]),
    );
    this.records = this.records.filter(
      (record) => record.offset >= before || last.get(String(record.key)) === record,
    );
  }

  async *read(from = 0) {
    for (let next = from + 2; ; next += 2) {
      const records = this.records.filter(({ offset }) => offset >= next - 2 && offset < next);
      yield { records, next: Math.min(next, this.end), stable: this.end, end: this.end, askedAt: 0 };
    }
  }
}

async function open(partition: Partition, disk: MemoryDisk) {
  const changelog = new Changelog(disk, { topic: 'state', topicId: 'id', partition: 0, where: 'It' });
  await changelog.catchUp(partition.end, (from) => partition.read(from));
  let crash: string | undefined;
  const task = {
    signal: new AbortController().signal,
    cut: () => new Outgoing(),
    async commit(outgoing: Outgoing) {
      if (crash !== 'before') partition.append(outgoing);
      if (crash) throw new Error('crash');
      return partition.end;
    },
  };
  const checkpoints = new Transactions(task, changelog, new Codec(), {
    cache: 2,
    backlog: Infinity,
    where: 'It',
  });
  await checkpoints.open();
  await checkpoints.restore();
  const tables = checkpoints.state.of('operator');
  return {
    tables,
    rows: () => new Map([...tables.table('rows').rows()].map(({ key, value }) => [key, value])),
    async commit(when?: string) {
      crash = when;
      await (await inSlices(checkpoints.cut()))?.commit().catch(() => {});
    },
    close: () => checkpoints.close(),
  };
}

const key = fc.constantFrom('a', 'b', 'c', '\0', 'k'.repeat(500));
const step = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({ do: fc.constant('set'), key, length: fc.constantFrom(1, 2, 3, PIECE, 2 * PIECE) }),
  },
  { weight: 3, arbitrary: fc.record({ do: fc.constant('commit') }) },
  fc.record({ do: fc.constant('delete'), key }),
  fc.record({ do: fc.constant('drop') }),
  fc.record({ do: fc.constant('compact'), share: fc.double({ min: 0, max: 1, noNaN: true }) }),
  {
    weight: 2,
    arbitrary: fc.record({
      do: fc.constant('crash'),
      when: fc.constantFrom('idle', 'before', 'after'),
      disk: fc.nat(2),
    }),
  },
);

it('restores what Kafka has committed on any disk, and leaves no record of what is gone', async () => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 30 }), async (steps) => {
    const partition = new Partition();
    const disks = [new MemoryDisk(), new MemoryDisk()];
    let task = await open(partition, disks[0]);
    let [model, committed] = [new Map(), new Map()];
    for (const [index, step] of steps.entries()) {
      if (step.do === 'set') {
        model.set(step.key, `${index % 10}`.repeat(step.length));
        task.tables.table('rows').set(step.key, model.get(step.key));
      } else if (step.do === 'delete') {
        model.delete(step.key);
        task.tables.table('rows').delete(step.key);
      } else if (step.do === 'drop') {
        model.clear();
        task.tables.drop('rows');
      } else if (step.do === 'compact') partition.compact(step.share * partition.end);
      else if (step.do === 'commit' || step.when === 'after') committed = new Map(model);
      if (step.do === 'commit') await task.commit();
      if (step.do !== 'crash') continue;
      if (step.when !== 'idle') await task.commit(step.when);
      await task.close();
      task = await open(partition, disks[step.disk] ?? new MemoryDisk());
      expect(task.rows()).toEqual((model = new Map(committed)));
    }

    // The sweep is lost in a crash, and the next run on the same disk sends it.
    await task.close();
    task = await open(partition, disks[0]);
    task.tables.drop('rows');
    task.tables.cell('touched', {}).touch();
    await task.commit();
    await task.close();
    await (await open(partition, disks[0])).commit();
    partition.compact();
    const left = partition.records.filter(({ value }) => value).map((record) => String(record.key));
    expect(left.filter((name) => /"[abck\\]|#/.test(name) && !name.includes('"touched"'))).toEqual([]);
  });
  await fc.assert(property, { numRuns: 60 });
});
