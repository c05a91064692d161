// Child processes import the built package, so run `npm run build` after a change to src/.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';

/**
 * Starts a script in Node. `stdout` and `stderr` grow as it prints, and `ended` resolves once it has exited.
 * `prefix` is a command that runs Node, such as a shell that sets a limit.
 */
export function startNode(script, args = [], { cwd, flags = [], prefix = [] } = {}) {
  const [command, ...rest] = [...prefix, process.execPath, ...flags, fileURLToPath(script), ...args];
  const child = spawn(command, rest, { cwd });
  const running = {
    stdout: '',
    stderr: '',
    ended: once(child, 'close').then(([code]) => ({ code, stdout: running.stdout, stderr: running.stderr })),
    /** Resolves once either output matches. */
    printed: (pattern) => vi.waitUntil(() => pattern.test(running.stdout + running.stderr), { interval: 10 }),
    kill: () => (child.kill('SIGKILL'), running.ended),
  };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (running[name] += text));
  onTestFinished(running.kill);
  return running;
}
