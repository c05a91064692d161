import { Observable, type Subscriber, type Subscription } from 'rxjs';
import { listen } from './stream.js';

interface Link<T> {
  to: Subscriber<T>;
  connection?: Subscription;
}

/**
 * An RxJS operator is finished once its function has thrown. If `skip` passes over that, this subscribes it anew, to the
 * connection that it had, so that nothing before or after it notices.
 */
export function protect<T, R>(
  skip: (error: unknown) => boolean,
  run: (output: Subscriber<R>, input$: Observable<T>) => void,
  output: Subscriber<R>,
  input$: Observable<T>,
): void {
  /** The one that is handing over an event, and the one that the next subscription takes over. */
  let active: Link<T> | undefined;
  let kept: Link<T> | undefined;
  const relay$ = new Observable<T>((to) => {
    const link = Object.assign(kept ?? {}, { to }) as Link<T>;
    link.connection ??= input$.subscribe({
      next(value) {
        (active = link).to.next(value);
        active = undefined;
      },
      error: (error) => link.to.error(error),
      complete: () => link.to.complete(),
    });
    return () => link.to === to && link.connection?.unsubscribe();
  });
  const subscribe = (): void =>
    listen<R>(output, (inner) => run(inner, relay$), {
      next: (value) => output.next(value),
      complete: () => output.complete(),
      error(error) {
        if (!active || !skip(error)) return output.error(error);
        kept = active;
        subscribe();
        kept = undefined;
      },
    });
  subscribe();
}
