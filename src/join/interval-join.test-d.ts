import type { Observable } from 'rxjs';
import { intervalJoin, type Keyed } from 'tidemark';
import { expectTypeOf, it } from 'vitest';

declare const left$: Observable<Keyed<string, Date>>;
declare const right$: Observable<Keyed<string, number>>;
declare const numbered$: Observable<Keyed<number, number>>;
type Joined<L, R> = Observable<Keyed<string, { a: L; b: R }>>;
const bounds = { lower: '-1s', upper: 0 } as const;

it('shows which side may be missing', () => {
  const inner$ = left$.pipe(intervalJoin(right$, bounds, (a, b) => ({ a, b })));
  const ofLeft$ = left$.pipe(intervalJoin(right$, bounds, (a, b) => ({ a, b }), { kind: 'left' }));
  const ofRight$ = left$.pipe(intervalJoin(right$, bounds, (a, b) => ({ a, b }), { kind: 'right' }));
  expectTypeOf(inner$).toEqualTypeOf<Joined<Date, number>>();
  expectTypeOf(ofLeft$).toEqualTypeOf<Joined<Date, number | undefined>>();
  expectTypeOf(ofRight$).toEqualTypeOf<Joined<Date | undefined, number>>();
});

it('does so beside an onLate that needs inference too', () => {
  const full$ = left$.pipe(
    intervalJoin(right$, bounds, (a, b) => ({ a, b }), {
      kind: 'full',
      onLate: (event) => void expectTypeOf(event).toEqualTypeOf<Keyed<string, Date | number>>(),
    }),
  );
  expectTypeOf(full$).toEqualTypeOf<Joined<Date | undefined, number | undefined>>();
});

it('refuses keys of different types', () => {
  // @ts-expect-error: string keys against number keys
  left$.pipe(intervalJoin(numbered$, bounds, (a, b) => ({ a, b })));
});
