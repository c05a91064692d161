// Counts an event in several buckets with no transaction, so that anyone can finish what another has begun.
//
// 1. The event's record is created with its increments. All who send that id then work on those.
// 2. Each bucket takes the amount and the id in one compare-and-swap.
// 3. The record gets its answer. Only then may the id be dropped from a bucket, by that bucket's next writer.
//
// So whoever reads a bucket and then the record sees in one of them whether the event has been counted there.
import { createHash } from 'node:crypto';
import {
  type BucketEvent,
  type BucketIncrement,
  type BucketTotal,
  FOLDS,
  longestTtl,
} from '../../trailing/shared/buckets.js';
import type { Session } from './session.js';

interface EventRecord {
  readonly increments?: readonly BucketIncrement[];
  /** With each value as text, since JSON has no infinities. */
  readonly answer?: readonly (readonly [counter: string, count: number, value: string])[];
}

/** Of one length whatever the key, which suits an index, and free of anything that has a meaning in SQL. */
const digest = (key: string, name: string): string =>
  createHash('sha256')
    .update(JSON.stringify([key, name]))
    .digest('base64url');

const parse = (text: string): EventRecord => JSON.parse(text) as EventRecord;

export async function countOnce(session: Session, event: BucketEvent): Promise<BucketTotal[]> {
  const { key } = event;
  const id = digest(key, event.id);
  const records = session.events(longestTtl(event));
  const claim = JSON.stringify({ increments: event.increments });
  const record = (await records.getAndPutIfAbsent(id, claim)) ?? claim;
  const { increments } = parse(record);
  if (!increments) return answerIn(record);

  const answer = [];
  for (const increment of increments) {
    const { counter, fold, from, start } = increment;
    const series = digest(key, counter);
    await addToBucket(session, series, id, increment);
    const sums = await session.sum(series, from, start);
    // Its own bucket may have expired in between.
    if (sums.count > 0) answer.push([counter, sums.count, `${sums[fold]}`]);
  }
  const answered = JSON.stringify({ answer });
  if (await records.replaceIfEquals(id, record, answered)) return answerIn(answered);
  // Another has answered first, or else the record has expired.
  return answerIn((await records.get(id)) ?? answered);
}

function answerIn(record: string): BucketTotal[] {
  const { answer = [] } = parse(record);
  return answer.map(([counter, count, value]) => ({ counter, count, value: Number(value) }));
}

async function addToBucket(
  session: Session,
  series: string,
  id: string,
  { fold, amount, start, ttl }: BucketIncrement,
): Promise<void> {
  const key = { series, start };
  for (;;) {
    const old = await session.getBucket(key);
    if (old?.ids.includes(id)) return;
    const ids = old ? await unanswered(session, [...old.ids, id], ttl) : [id];
    if (!ids.includes(id)) return;
    const bucket = {
      count: (old?.count ?? 0) + 1,
      value: old ? FOLDS[fold](old.value, amount) : amount,
      ids,
    };
    if (await session.swapBucket(key, old, bucket, ttl)) return;
  }
}

async function unanswered(session: Session, ids: string[], ttl: number): Promise<string[]> {
  const records = await session.events(ttl).getAll(ids);
  return records.filter((record) => !parse(record.getValue()).answer).map((record) => record.getKey());
}
