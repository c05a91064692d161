import { defineConfig } from '@playwright/test';
import { launchOptions } from './e2e/browser.js';

// Each suite starts its own servers, on free ports.
export default defineConfig({
  testDir: '.',
  testMatch: ['e2e/**/*.spec.{ts,js}', 'examples/**/*.spec.{ts,js}'],
  forbidOnly: !!process.env.CI,
  // A browser that a busy machine stalls for seconds runs into the product's own time limits. The report calls such a test flaky.
  retries: process.env.CI ? 1 : 0,
  workers: 1,
  timeout: 300_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  use: { launchOptions },
});
