import type { ConsoleMessage, Page, Request, Response } from '@playwright/test';
import { Observable } from 'rxjs';
import { withWatermark } from '../core/time/with-watermark.js';

/** Something that a page did. `timestamp` is when the test heard of it, in real time whatever `page.clock` says. */
export type PageEvent =
  | { type: 'request'; timestamp: number; url: string; method: string }
  | { type: 'response'; timestamp: number; url: string; method: string; status: number }
  | { type: 'console'; timestamp: number; level: string; text: string };

/**
 * A page's requests, responses and console messages from the moment of subscribing, over reloads too. They are in
 * order and carry event time, so windows and `trailing` need no `withWatermark`. It completes when the page closes.
 *
 * @example
 * ```ts
 * pageEvents(page).pipe(filter((e) => e.type === 'request'), windowAll(tumbling('1s'), count()));
 * ```
 */
export function pageEvents(page: Page): Observable<PageEvent> {
  return new Observable<PageEvent>((subscriber) => {
    const onRequest = (request: Request): void => subscriber.next({ type: 'request', ...describe(request) });
    const onResponse = (response: Response): void =>
      subscriber.next({ type: 'response', ...describe(response.request()), status: response.status() });
    const onConsole = (message: ConsoleMessage): void =>
      subscriber.next({ type: 'console', timestamp: now(), level: message.type(), text: message.text() });
    const onClose = (): void => subscriber.complete();

    if (page.isClosed()) onClose();
    page.on('request', onRequest).on('response', onResponse).on('console', onConsole).on('close', onClose);
    return () =>
      page
        .off('request', onRequest)
        .off('response', onResponse)
        .off('console', onConsole)
        .off('close', onClose);
  }).pipe(withWatermark({ timestamp: (event) => event.timestamp }));
}

function describe(request: Request): { timestamp: number; url: string; method: string } {
  return { timestamp: now(), url: request.url(), method: request.method() };
}

/** Unlike `Date.now()`, this never steps back, which would make an event late. */
function now(): number {
  return Math.floor(performance.timeOrigin + performance.now());
}
