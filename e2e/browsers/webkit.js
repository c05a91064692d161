// WebKitGTK by WebDriver, on a display and a session bus of its own.
import { spawn } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { freePort } from '../../test/servers/server.js';
import { PATIENCE_MILLIS, requireOnPath } from '../browser.js';

export async function launch() {
  const packages = 'webkit2gtk-driver xvfb xauth dbus-x11';
  for (const program of ['WebKitWebDriver', 'xvfb-run', 'dbus-run-session'])
    requireOnPath([program], packages);
  const port = await freePort();
  const driver = spawn('xvfb-run', ['-a', 'dbus-run-session', 'WebKitWebDriver', `--port=${port}`], {
    detached: true,
    stdio: 'ignore',
  });
  const stop = () => process.kill(-Number(driver.pid));
  process.once('exit', stop);

  async function call(method, path, body) {
    const reply = await fetch(`http://127.0.0.1:${port}${path}`, { method, body: JSON.stringify(body) });
    const { value } = await reply.json();
    if (!reply.ok) throw new Error(`${method} ${path}: ${value.error}: ${value.message}`);
    return value;
  }

  for (const deadline = Date.now() + PATIENCE_MILLIS; !(await call('GET', '/status').catch(() => {}));) {
    if (Date.now() > deadline) throw new Error('WebKitWebDriver has not started.');
    await setTimeout(100);
  }
  const { sessionId, capabilities } = await call('POST', '/session', {
    capabilities: { alwaysMatch: { timeouts: { script: PATIENCE_MILLIS } } },
  });
  const command = (method, path, body) => call(method, `/session/${sessionId}${path}`, body);

  // A session has one current window, so commands go one at a time. The first window stays, to open others from.
  const first = await command('GET', '/window');
  let queue = Promise.resolve();
  let current = first;
  function inWindow(handle, method, path, body) {
    const result = queue.then(async () => {
      if (handle !== current) await command('POST', '/window', { handle });
      current = handle;
      return command(method, path, body);
    });
    queue = result.catch(() => {});
    return result;
  }

  return {
    version: `WebKitGTK ${capabilities.browserVersion}`,
    async newPage() {
      const { handle } = await inWindow(first, 'POST', '/window/new', { type: 'window' });
      return {
        goto: (url) => inWindow(handle, 'POST', '/url', { url }),
        reload: () => inWindow(handle, 'POST', '/refresh', {}),
        evaluate: (run, ...args) =>
          inWindow(handle, 'POST', '/execute/sync', { script: `return (${run})(...arguments)`, args }),
        close: () => inWindow(handle, 'DELETE', '/window'),
      };
    },
    async close() {
      await command('DELETE', '');
      process.off('exit', stop);
      stop();
    },
  };
}
