/**
 * - `created`: nothing has started it yet.
 * - `restoring`: it stands for election and reads its state. Live events wait.
 * - `running`
 * - `degraded`: it runs on in memory while its store fails.
 * - `standby`: another tab leads.
 * - `suspended`: the page is frozen or in the back/forward cache.
 * - `closing`: it is writing its last checkpoint.
 * - `closed` and `failed`: it has stopped.
 */
export type JobState =
  | 'created'
  | 'restoring'
  | 'running'
  | 'degraded'
  | 'standby'
  | 'suspended'
  | 'closing'
  | 'closed'
  | 'failed';

/**
 * - `idle`: nothing has started it yet.
 * - `restoring`: live events wait.
 * - `running`
 * - `following`: another tab leads the shared job.
 * - `suspended`: the page is frozen or in the back/forward cache.
 * - `closed` and `failed`: it has stopped.
 */
export type JobPhase = 'idle' | 'restoring' | 'running' | 'following' | 'suspended' | 'closed' | 'failed';

/** `restart` is for a job that has won or lost the lead, or whose store holds what it does not. */
export type Trigger =
  | 'start'
  | 'lead'
  | 'follow'
  | 'degrade'
  | 'recover'
  | 'restart'
  | 'suspend'
  | 'resume'
  | 'close'
  | 'finish'
  | 'fail'
  | 'revive';

const INTERRUPTIONS = { restart: 'restoring', suspend: 'suspended', fail: 'failed' } as const;

/** A trigger that a state does not list is ignored there. */
const TRANSITIONS: Record<JobState, Partial<Record<Trigger, JobState>>> = {
  created: { start: 'restoring', close: 'closing', fail: 'failed' },
  restoring: { ...INTERRUPTIONS, lead: 'running', follow: 'standby', finish: 'closed' },
  running: { ...INTERRUPTIONS, degrade: 'degraded', close: 'closing', finish: 'closed' },
  degraded: { ...INTERRUPTIONS, recover: 'running', close: 'closing', finish: 'closed' },
  standby: { ...INTERRUPTIONS, close: 'closing' },
  suspended: { resume: 'restoring', finish: 'closed', fail: 'failed' },
  closing: { ...INTERRUPTIONS, finish: 'closed' },
  closed: {},
  failed: { revive: 'created' },
};

/** The states whose phase has another name. `closing` keeps the phase that it finds. */
const PHASES = { created: 'idle', degraded: 'running', standby: 'following' } as const;

/** To enter one of these ends the task. */
const WITHOUT_TASK: readonly JobState[] = ['restoring', 'suspended', 'closed', 'failed'];

/** Where a job is in its life. */
export class Lifecycle {
  #state: JobState = 'created';
  #phase: JobPhase = 'idle';
  #task = new AbortController();
  readonly #onTaskEnd: () => void;
  readonly #onPhase: () => void;

  constructor(onTaskEnd: () => void, onPhase: () => void) {
    this.#onTaskEnd = onTaskEnd;
    this.#onPhase = onPhase;
  }

  get phase(): JobPhase {
    return this.#phase;
  }

  /** Of the task that is being restored or runs. It is aborted when the job lets go of that task. */
  get signal(): AbortSignal {
    return this.#task.signal;
  }

  is(...states: JobState[]): boolean {
    return states.includes(this.#state);
  }

  /** Makes every transition. Returns whether there was one. */
  send(trigger: Trigger): boolean {
    const next = TRANSITIONS[this.#state][trigger];
    if (!next) return false;
    const before = this.#phase;
    this.#state = next;
    if (next !== 'closing') this.#phase = PHASES[next as keyof typeof PHASES] ?? next;
    if (WITHOUT_TASK.includes(next)) {
      const ended = this.#task;
      this.#task = new AbortController();
      ended.abort();
      this.#onTaskEnd();
    }
    if (this.#phase !== before) this.#onPhase();
    return true;
  }
}
