import { expect, it } from 'vitest';
import { loadDriver } from './driver.js';

it('gives the install command for a driver that is missing', async () => {
  const name = 'no-such-driver';
  await expect(loadDriver('someSource', `${name} other`, () => import(name))).rejects.toMatchObject({
    code: 'MISSING_DRIVER',
    message: 'someSource: its driver is not installed. Run: npm install no-such-driver other',
  });
});

it('passes on what an installed driver throws as it loads', async () => {
  const error = new SyntaxError('needs a newer Node');
  await expect(loadDriver('someSource', 'driver', () => Promise.reject(error))).rejects.toBe(error);
});
