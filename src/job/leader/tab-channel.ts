import type { ErrorCode } from '../../common/errors.js';
import type { Request } from './transport.js';

export type Answer = { type: 'answer'; id: string; value?: unknown; error?: [ErrorCode, string] };

/** Tabs of different releases meet here, so a message may be added but never changed. `owner` is a new leader's. */
export type Message =
  | { type: 'hello' | 'ping' | 'here' | 'leaving' | 'resigning' }
  | { type: 'owner'; since: number }
  | { type: 'operators'; running: string[]; finished: string[] }
  | { type: 'view'; id: string; rows: string }
  | { type: 'ask'; id: string; request: Request }
  | Answer;

/** Reaches the other tabs of a shared job, while it is open. */
export class TabChannel {
  readonly name: string;
  readonly listeners: ((message: Message) => void)[] = [];
  /** Another object each time that it is opened. */
  port: BroadcastChannel | undefined;

  constructor(name: string) {
    this.name = name;
  }

  open(): void {
    this.port ??= new BroadcastChannel(this.name);
    this.port.onmessage = ({ data }: MessageEvent<Message>) => this.listeners.forEach((hear) => hear(data));
  }

  post(message: Message): void {
    this.port?.postMessage(message);
  }

  close(): void {
    this.port?.close();
    this.port = undefined;
  }
}
