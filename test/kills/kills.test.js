import { expect, it } from 'vitest';
import { startNode } from '../support/processes.js';

it('delivers the results of an uninterrupted run through a short round of SIGKILLs', async () => {
  expect(await startNode(new URL('run.js', import.meta.url), ['12']).ended).toEqual({
    code: 0,
    stdout: expect.stringMatching(/[1-9]\d* sessions.*\n12 kills/),
    stderr: '',
  });
});
