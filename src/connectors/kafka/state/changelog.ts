// A task's partition of the state's topic has the records of its paged state, key for key, so compaction bounds it.
// A long value goes in pieces, under `key NUL index`, and then under its own key as `NUL count`.
import { codeOf, show, TidemarkError } from '../../../common/errors.js';
import type { Disk } from '../../../state/paged/disk.js';
import type { Chunk, Fetched } from '../client/fetcher.js';
import { type Outgoing, PIECE, piecesOf } from '../client/outgoing.js';
import { TOMBSTONE_MILLIS } from '../client/topics.js';
import { type Changes, LoggedDisk } from './logged-disk.js';

const FORMAT = 1;

/** The key of the record in Kafka that gives the format. */
const FORMAT_KEY = 'format';

/** The key of the local disk's `Mark`. */
const MARK = 'changelog';

/** How much of the changelog a local disk has. Reading again from an earlier offset does no harm. */
interface Mark {
  readonly topicId: string;
  offset: number;
  /** No tombstone that the disk lacks is older than this. */
  time: number;
  /** How many pieces each long value has, to delete those that it no longer needs. */
  readonly pieces: Map<string, number>;
}

export interface ChangelogPlace {
  readonly topic: string;
  readonly topicId: string;
  readonly partition: number;
  /** Names the state in an error. */
  readonly where: string;
}

/** Keeps a local disk and a partition in step. The disk is never ahead: its checkpoint commits after Kafka's. */
export class Changelog {
  disk: LoggedDisk;
  /** How many records `catchUp` has read. */
  restored = 0;
  readonly #local: Disk;
  readonly #place: ChangelogPlace;
  #mark: Mark;
  #hasFormat = false;

  constructor(local: Disk, place: ChangelogPlace) {
    this.#local = local;
    this.#place = place;
    this.disk = new LoggedDisk(local);
    this.#mark = { topicId: place.topicId, offset: 0, time: Date.now(), pieces: new Map() };
  }

  /** Whether the task has never committed. */
  get isEmpty(): boolean {
    return !this.#hasFormat;
  }

  /** Reads what the disk lacks of the offsets up to `end`. Call it once earlier writers are fenced. */
  async catchUp(end: number, read: (from: number | undefined) => AsyncIterable<Chunk>): Promise<void> {
    const local = this.#local;
    const found = this.#recover(end);
    const mark = (this.#mark = found ?? this.#mark);
    const pieces = new Map<string, string>();
    for await (const { records, next, stable } of mark.offset < end ? read(found?.offset) : []) {
      const batch = new Map<string, string | undefined>();
      for (const record of records) this.#apply(record, batch, pieces);
      this.restored += records.length;
      // If a rival has written since, `end` may lie within a transaction. `stable` never does.
      const isDone = next >= Math.max(end, stable);
      if (pieces.size === 0 || isDone) mark.offset = next;
      local.write(batch.set(MARK, this.#markText()));
      if (isDone) break;
    }
    this.#checkFormat();
  }

  /** Adds the changes to a transaction. */
  write({ batch }: Changes, outgoing: Outgoing): void {
    const { topic, partition } = this.#place;
    const add = (key: string, text?: string): void => outgoing.add(topic, partition, Buffer.from(key), text);
    const counts = this.#mark.pieces;
    if (!this.#hasFormat) add(FORMAT_KEY, `${FORMAT}`);
    for (const [key, value] of batch) {
      const pieces = value !== undefined && value.length > PIECE ? piecesOf(value) : [];
      const count = Math.max(pieces.length, counts.get(key) ?? 0);
      for (let index = 0; index < count; index++) add(`${key}\0${index}`, pieces[index]);
      add(key, pieces.length > 0 ? `\0${pieces.length}` : value);
      if (pieces.length > 0) counts.set(key, pieces.length);
      else counts.delete(key);
    }
  }

  /** Kafka has committed these changes, and then the disk has. `offset` is the one after their last record. */
  settle({ receipts }: Changes, offset: number | undefined): void {
    this.#mark.offset = offset ?? this.#mark.offset;
    this.#mark.time = Date.now();
    const batch = new Map<string, string | undefined>(receipts.map((key) => [key, undefined]));
    if (!this.#hasFormat) batch.set(FORMAT_KEY, `${FORMAT}`);
    this.#hasFormat = true;
    this.#local.write(batch.set(MARK, this.#markText()));
  }

  #checkFormat(): void {
    const { where, topic } = this.#place;
    const format = this.#local.get(FORMAT_KEY);
    this.#hasFormat = format !== undefined;
    if (Number(format) > FORMAT) {
      const problem = `is in format ${format}, and this release reads format ${FORMAT}. Upgrade Tidemark.`;
      throw new TidemarkError('STORE_NEWER', `${where} ${problem} It is left untouched.`);
    }
    if (this.#hasFormat || this.restored === 0) return;
    this.#local.clear();
    const problem = `belongs in topic ${show(topic)}, which holds other records, or has lost its first.`;
    throw new TidemarkError('STORE_DAMAGED', `${where} ${problem} Give the worker a new name.`);
  }

  /** Gives the mark of a disk that can be caught up, and empties any other. */
  #recover(end: number): Mark | undefined {
    try {
      const text = this.#local.get(MARK);
      const [topicId, offset, time, pieces] = JSON.parse(text ?? '[]') as [
        string,
        number,
        number,
        [string, number][],
      ];
      // Half, in case the broker's clock is not ours.
      if (topicId === this.#place.topicId && offset <= end && Date.now() - time < TOMBSTONE_MILLIS / 2) {
        this.disk.recover(this.#place.where);
        return { topicId, offset, time, pieces: new Map(pieces) };
      }
    } catch (error) {
      if (codeOf(error) !== 'STORE_DAMAGED') throw error;
    }
    this.#local.clear();
    this.disk = new LoggedDisk(this.#local);
    return undefined;
  }

  #apply(record: Fetched, batch: Map<string, string | undefined>, pieces: Map<string, string>): void {
    const [key, value] = [String(record.key), record.value?.toString()];
    if (key.includes('\0')) {
      if (value === undefined) pieces.delete(key);
      else pieces.set(key, value);
      return;
    }
    if (!value?.startsWith('\0')) {
      this.#mark.pieces.delete(key);
      return void batch.set(key, value);
    }
    const names = Array.from({ length: Number(value.slice(1)) }, (_, index) => `${key}\0${index}`);
    // If compaction has taken some, a later record replaces this one.
    batch.set(key, names.map((name) => pieces.get(name)).join(''));
    for (const name of names) pieces.delete(name);
    this.#mark.pieces.set(key, names.length);
  }

  #markText(): string {
    const { topicId, offset, time, pieces } = this.#mark;
    return JSON.stringify([topicId, offset, time, [...pieces]]);
  }
}
