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

/** A made-up web log in the shape of the NASA one, for tests that must also run without that. */
export const madeUpRequests = (length) =>
  Array.from({ length }, (_, index) => ({
    ts: Date.UTC(2026, 0, 1) + index * 1500,
    visitor: `v${(index >> 4) % 300}`,
    path: `/${(index ** 2 % 1009) % 40}${index % 3 ? '.html' : '.gif'}`,
    status: index % 17 ? 200 : 404,
  }));

export const toNdjson = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
