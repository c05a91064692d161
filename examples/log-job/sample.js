const PATHS = ['/', '/', '/', '/docs/', '/docs/', '/pricing.html', '/logo.png', '/missing.html'];
const START = Date.parse('2026-01-01T12:00Z');

/** A replayable source: five minutes of made-up requests, from just past the offset `after`. */
export function* sampleLog(after = -1) {
  for (let offset = after + 1; offset < 300; offset++) {
    const path = PATHS[((offset ** 2 * 7919) % 1009) % PATHS.length];
    yield {
      value: { ts: START + offset * 1000, path, status: path === '/missing.html' ? 404 : 200 },
      offset,
    };
  }
}
