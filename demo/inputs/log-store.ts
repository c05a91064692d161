// The log is kept in IndexedDB, so that a reload or another tab can read on from the job's offset.
import { type IDBPDatabase, openDB } from 'idb';
import type { Log } from './log.js';

async function withDatabase<T>(use: (db: IDBPDatabase) => Promise<T>): Promise<T> {
  const db = await openDB('tidemark-demo', 1, { upgrade: (made) => void made.createObjectStore('upload') });
  return use(db).finally(() => db.close());
}

export const saveLog = (log: Log) => withDatabase((db) => db.put('upload', log, 'latest'));
export const loadLog = () => withDatabase<Log | undefined>((db) => db.get('upload', 'latest'));
export const deleteLog = () => withDatabase((db) => db.clear('upload'));
