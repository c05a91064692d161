import { afterEach, expect, it, vi } from 'vitest';

async function freshLoader() {
  vi.resetModules();
  return (await import('./load-deferred.js')).loadDeferred;
}

afterEach(() => {
  vi.unstubAllGlobals();
  vi.doUnmock('./deferred.js');
});

it('gives all who wait one promise, so that they go on in order, and then the module itself', async () => {
  const loadDeferred = await freshLoader();
  const loading = loadDeferred();
  expect(loadDeferred()).toBe(loading);
  const module = await loading;
  expect(loadDeferred()).toBe(module);
});

it("gives an instance of the page's Promise, where a library has replaced that", async () => {
  const loadDeferred = await freshLoader();
  vi.stubGlobal('Promise', class extends Promise<unknown> {});
  const loading = loadDeferred();
  expect(loading).toBeInstanceOf(Promise);
  await loading;
});

it('tries again after a failure', async () => {
  const loadDeferred = await freshLoader();
  vi.doMock('./deferred.js', () => Promise.reject(new Error('offline')));
  await expect(loadDeferred()).rejects.toMatchObject({ code: 'LOAD_FAILED' });
  vi.doUnmock('./deferred.js');
  expect(await loadDeferred()).toHaveProperty('drain');
});
