import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { expect, test } from '@playwright/test';
import { build } from 'esbuild';

/** Gives the page the globals `tidemark` and `Subject`. */
async function load(page) {
  const contents = `import * as tidemark from 'tidemark'; import { Subject } from 'rxjs';
    Object.assign(window, { tidemark, Subject });`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) },
    bundle: true,
    tsconfigRaw: {},
    write: false,
  });
  await page.addScriptTag({ content: outputFiles[0].text });
}

test("the page's clock drives silence, but setting it does not", async ({ page }) => {
  await page.clock.install({ time: 1.8e12 });
  await page.clock.pauseAt(1.8e12 + 600_000);
  await load(page);
  await page.evaluate(() => {
    const { withWatermark, windowAll, tumbling, count } = window.tidemark;
    const event$ = new window.Subject();
    event$
      .pipe(withWatermark({ timestamp: (ts) => ts, advanceAfter: '1s' }), windowAll(tumbling('1m'), count()))
      .subscribe(({ value }) => (document.body.textContent = value));
    event$.next(0);
  });

  await page.clock.setSystemTime(1.9e12);
  await page.clock.runFor(59_000);
  await expect(page.locator('body')).toBeEmpty();
  await page.clock.setSystemTime(1.7e12);
  await page.clock.fastForward(1000);
  await expect(page.locator('body')).toHaveText('1');
});

test('reads a response and a compressed file, and goes on in one from an offset in the other', async ({
  page,
}) => {
  const text = '\ufeff"é"\r\n\n{oops\n9007199254740993\n3';
  await load(page);
  const values = await page.evaluate(
    async ([plain, packed]) => {
      const read = (data, after) =>
        Array.fromAsync(window.tidemark.ndjsonBlob(data, { bigints: true, onInvalid() {} })(after));
      const all = await read(await fetch(URL.createObjectURL(new Blob([plain]))));
      const rest = await read(new File([new Uint8Array(packed)], 'log.gz'), all[0].offset);
      return [all, rest].map((items) => items.map(({ value }) => value));
    },
    [text, [...gzipSync(text)]],
  );
  expect(values).toEqual([
    ['é', 9007199254740993n, 3],
    [9007199254740993n, 3],
  ]);
});
