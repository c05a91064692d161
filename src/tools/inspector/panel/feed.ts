// The server sends this folder to a browser unbundled, so its modules take only types from elsewhere.
import type { Sample } from '../../../job/explain/sample.js';

/** An explanation, with every key and value as text. */
export interface Answer {
  sentence: string;
  value: string | undefined;
  waits: string[];
  isPartial: boolean;
  inputs: string[];
  /** The node that holds the watermark back. */
  heldBy: string | undefined;
}

/** All that the panel knows of a job. */
export interface Feed {
  sample(): Promise<Sample>;
  /** `key` is as it was typed. Without one, only the watermark is explained. */
  lookUp(id: string, key: string): Promise<Answer>;
}

const PATIENCE_MILLIS = 10_000;

export function remoteFeed(url: string): Feed {
  async function get<T>(path: string): Promise<T> {
    const response = await fetch(new URL(path, url), { signal: AbortSignal.timeout(PATIENCE_MILLIS) }).catch(
      () => {
        throw new Error(`No answer from ${url}. Its process must be running, and this page be on localhost.`);
      },
    );
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as T;
  }
  return {
    sample: () => get('sample'),
    lookUp: (id, key) => get(`key?${new URLSearchParams({ id, key }).toString()}`),
  };
}
