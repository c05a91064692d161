// Starts real servers on loopback, each on a free port and fresh data. A file in recipes/ adds one.
import { execFile, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

export const names = readdirSync(new URL('recipes', import.meta.url)).map((file) => file.replace('.js', ''));

const NOBODY = 65534;
const START_TIMEOUT = 400_000;

let lastPort = randomInt(10_000, 30_000);

/** It is below the ports that the system hands out, so it stays free while a server starts, or is down for a restart. */
export async function freePort() {
  const port = ++lastPort;
  const probe = createServer().listen(port, '127.0.0.1');
  try {
    await once(probe, 'listening');
  } catch (error) {
    if (error.code === 'EADDRINUSE') return freePort();
    throw error;
  }
  await once(probe.close(), 'close');
  return port;
}

/** The path of the first of these programs that is on `PATH` or in `folders`. `install` says how to get one. */
export function findProgram(programs, install, folders = []) {
  const places = [...process.env.PATH.split(delimiter), ...folders];
  const path = programs.flatMap((name) => places.map((place) => join(place, name))).find(existsSync);
  if (!path) throw new Error(`${programs.join(' or ')} is not installed. Run: ${install}`);
  return path;
}

/**
 * Resolves with `{ url, restart, stop }` once the server is ready. `signal` gives up a start that is under way.
 *
 * A recipe exports `prepare({ folder, port, run, ...options })`, in which `await run(program, args)` runs a step of
 * the setup. It returns `{ url, command, ready, stopSignal }`: `command` is the server's program and arguments, and
 * `ready` matches what that prints once it serves. One that exports `refusesRoot` is run as nobody by root.
 */
export async function startServer(name, { signal, ...options } = {}) {
  if (!names.includes(name)) throw new Error(`Name a server: ${names.join(', ')}.`);
  const recipe = await import(`./recipes/${name}.js`);
  const folder = mkdtempSync(join(tmpdir(), `tidemark-${name}-`));
  const user = recipe.refusesRoot && process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  let child, closed, plan;

  function track(started) {
    child = started;
    closed = new Promise((resolve) => started.on('close', resolve));
  }

  function run(program, args) {
    signal?.throwIfAborted();
    const step = promisify(execFile)(program, args, { cwd: folder, maxBuffer: Infinity, ...user });
    track(step.child);
    return step;
  }

  function launch() {
    signal?.throwIfAborted();
    const [program, ...args] = plan.command;
    track(spawn(program, args, { cwd: folder, stdio: ['ignore', 'pipe', 'pipe'], ...user }));
    return new Promise((resolve, reject) => {
      let output = '';
      const fail = (problem) => reject(new Error(`${name} ${problem}:\n${output}`));
      setTimeout(fail, START_TIMEOUT, 'did not get ready').unref();
      child.on('error', reject).on('close', () => fail('ended before it was ready'));
      for (const stream of [child.stdout, child.stderr])
        stream.on('data', (text) => plan.ready.test((output = output.slice(-8000) + text)) && resolve());
    });
  }

  const interrupt = () => child?.kill(plan?.stopSignal ?? 'SIGTERM');
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  const abandon = () => (child?.kill('SIGKILL'), remove());

  async function halt() {
    const timer = setTimeout(() => child.kill('SIGKILL'), 60_000);
    interrupt();
    await closed;
    clearTimeout(timer);
  }

  async function stop() {
    await halt();
    remove();
    process.off('exit', abandon);
  }

  process.on('exit', abandon);
  signal?.addEventListener('abort', interrupt);
  try {
    plan = await recipe.prepare({ folder, port: await freePort(), run, ...options });
    await launch();
  } catch (error) {
    await stop();
    throw error;
  } finally {
    signal?.removeEventListener('abort', interrupt);
  }
  return {
    url: plan.url,
    /** Resolves when the server's present process has ended. */
    ended: () => closed,
    /** Stops the server, awaits `meanwhile()`, and starts it again on the same port and data. */
    async restart(meanwhile) {
      await halt();
      await meanwhile?.();
      await launch();
    },
    stop,
  };
}
