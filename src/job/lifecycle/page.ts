/** The moments in a page's life at which a job must act. */
export interface PageListener {
  /** It is no longer visible, and may be killed without further notice. */
  hidden(): void;
  /** It stops running: for good, in the back/forward cache, or frozen in the background. It may be told twice. */
  leaving(how: 'unload' | 'cache' | 'freeze'): void;
  back(): void;
}

/** Returns the way to stop. Outside a page there is nothing to watch. */
export function watchPage(listener: PageListener): () => void {
  if (typeof document === 'undefined' || typeof addEventListener === 'undefined') return () => {};
  const onPageHide = (event: Event): void =>
    listener.leaving((event as PageTransitionEvent).persisted ? 'cache' : 'unload');
  const handlers: [string, (event: Event) => void][] = [
    ['visibilitychange', () => document.visibilityState === 'hidden' && listener.hidden()],
    ['pagehide', onPageHide],
    // As a tab closes, Firefox may stop whichever listener is running, but goes on to the next.
    ['pagehide', (event) => onPageHide(event)],
    ['freeze', () => listener.leaving('freeze')],
    ['pageshow', () => listener.back()],
    ['resume', () => listener.back()],
  ];
  // Capturing on the window also catches the events that are sent to the document and do not bubble.
  for (const [type, handler] of handlers) addEventListener(type, handler, true);
  return () => {
    for (const [type, handler] of handlers) removeEventListener(type, handler, true);
  };
}
