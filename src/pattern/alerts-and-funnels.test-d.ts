import type { Observable } from 'rxjs';
import { type Alert, alertWhen, funnel, type Keyed, keyBy } from 'tidemark';
import { expectTypeOf, it } from 'vitest';

interface Click {
  user: string;
  page: string;
}
declare const click$: Observable<Click>;
const keyed$ = click$.pipe(keyBy((click) => click.user));

it('infers an alert’s event and key', () => {
  const alert$ = keyed$.pipe(alertWhen((click, user) => click.page === user.trim(), { for: '1m' }));
  expectTypeOf(alert$).toEqualTypeOf<Observable<Keyed<string, Alert<Click>>>>();
  // @ts-expect-error The duration is required.
  keyed$.pipe(alertWhen(() => true, {}));
});

it('keys a funnel’s results by the names of its steps', () => {
  const total$ = keyed$.pipe(funnel({ home: (click) => click.page === '/', any: (click) => !!click.user }));
  expectTypeOf(total$).toEqualTypeOf<Observable<Keyed<'home' | 'any', number>>>();
  // @ts-expect-error A click has no such field.
  keyed$.pipe(funnel({ home: (click) => click.path === '/' }));
});
