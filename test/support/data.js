import { existsSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';

const folder = new URL('../../../shared/data/', import.meta.url);

/** Whether the public event logs are beside the checkout. Tests that read them are skipped otherwise. */
export const hasData = existsSync(folder);

/** @param {'nasa-http' | 'mobile-devices' | 'wikipedia-edits'} name */
export const readText = (name) => gunzipSync(readFileSync(new URL(`${name}.ndjson.gz`, folder))).toString();

export const readEvents = (name) =>
  readText(name)
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

export const isPageView = (row) => row.status < 400 && /(\.html|\/)$/.test(row.path);
