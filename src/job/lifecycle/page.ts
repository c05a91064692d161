/** The moments in a page's life at which a job must act. It may be told of each several times. */
export interface PageListener {
  /** It is no longer visible, and may be killed without further notice. */
  hidden(): void;
  /** It stops running: for good, in the back/forward cache, or frozen in the background. */
  leaving(how: 'unload' | 'cache' | 'freeze'): void;
  back(): void;
}

/**
 * Returns the way to stop. Outside a page there is nothing to watch.
 * A page that leaves gets `pagehide` and then, unless it was hidden already, `visibilitychange`. The app may push
 * events from either, so the job is told both before and after the app's listeners, and is cached only after the last.
 */
export function watchPage(listener: PageListener): () => void {
  if (typeof document === 'undefined' || typeof addEventListener === 'undefined') return () => {};
  let isHidden = document.visibilityState === 'hidden';
  let isCaching = false;

  const after = (): void => {
    if (!isHidden) return;
    listener.hidden();
    if (isCaching) listener.leaving('cache');
  };
  const listenLast = (): void => {
    for (const type of ['pagehide', 'visibilitychange']) {
      removeEventListener(type, after);
      addEventListener(type, after);
    }
  };
  const onPageHide = (event: Event): void => {
    isCaching = (event as PageTransitionEvent).persisted;
    listener.hidden();
    // No `visibilitychange` follows an event that a script has made.
    listener.leaving(isCaching && !event.isTrusted ? 'cache' : 'unload');
  };
  const onVisibilityChange = (): void => {
    isHidden = document.visibilityState === 'hidden';
    listenLast();
    if (isHidden) listener.hidden();
  };
  const onBack = (): void => {
    isCaching = false;
    listener.back();
  };
  const handlers: [string, (event: Event) => void][] = [
    ['visibilitychange', onVisibilityChange],
    ['pagehide', onPageHide],
    // As a tab closes, Firefox may stop whichever listener is running, but goes on to the next.
    ['pagehide', (event) => onPageHide(event)],
    ['freeze', () => listener.leaving(isCaching ? 'cache' : 'freeze')],
    ['pageshow', onBack],
    ['resume', onBack],
  ];
  // Capturing on the window also catches the events that are sent to the document and do not bubble.
  for (const [type, handler] of handlers) addEventListener(type, handler, true);
  listenLast();
  return () => {
    for (const [type, handler] of handlers) removeEventListener(type, handler, true);
    for (const [type] of handlers) removeEventListener(type, after);
  };
}
