import { filter, map, type Observable } from 'rxjs';
import { type Keyed, keyBy, matchPattern, type PatternStart } from 'tidemark';
import { expectTypeOf, it } from 'vitest';

type Add = { type: 'add'; user: string; price: number };
type Pay = { type: 'pay'; user: string; amount: number };
type Action = Add | Pay;
type Some<E> = [E, ...E[]];

declare const action$: Observable<Action>;
const keyed$ = action$.pipe(keyBy((e) => e.user));

it('infers the stages, narrows their events and makes optional ones optional', () => {
  const match$ = action$.pipe(
    keyBy((e) => e.user),
    matchPattern((p) =>
      p
        .begin('added', (e) => e.type === 'add')
        .oneOrMore()
        .followedBy('paid', (e) => e.type === 'pay')
        .optional()
        .next('other', (e) => e.user !== '')
        .notFollowedBy((e) => e.type === 'add')
        .within('1h')
        .skipToLast('added'),
    ),
  );

  expectTypeOf(match$).toEqualTypeOf<
    Observable<Keyed<string, { added: Some<Add>; paid?: Some<Pay>; other: Some<Action> }>>
  >();
});

it('types the events so far', () => {
  keyed$.pipe(
    matchPattern((p) =>
      p
        .begin('added', (e) => e.type === 'add')
        .followedBy('more', (e, soFar) => {
          expectTypeOf(e).toEqualTypeOf<Action>();
          expectTypeOf(soFar.last('added')).toEqualTypeOf<Add>();
          expectTypeOf(soFar.first('more')).toEqualTypeOf<Action | undefined>();
          expectTypeOf(soFar.all('more')).toEqualTypeOf<Action[]>();
          // @ts-expect-error: there is no such stage
          return soFar.count('paid') > 0;
        })
        // @ts-expect-error: there is no such stage
        .skipToFirst('paid'),
    ),
  );
});

it('tells timeouts from matches, and types onLate', () => {
  const result$ = keyed$.pipe(
    matchPattern((p) => p.begin('added', (e) => e.type === 'add').within('1h'), {
      timeouts: true,
      onLate: (event) => void expectTypeOf(event).toEqualTypeOf<Keyed<string, Action>>(),
    }),
  );
  const match$ = result$.pipe(
    filter((r) => !r.timedOut),
    map((r) => r.value.added),
  );
  const timeout$ = result$.pipe(
    filter((r) => r.timedOut),
    map((r) => r.value.added),
  );

  expectTypeOf(match$).toEqualTypeOf<Observable<Some<Add>>>();
  expectTypeOf(timeout$).toEqualTypeOf<Observable<Some<Add> | undefined>>();
});

it('takes a pattern that was written apart from the pipe', () => {
  const paid = (p: PatternStart<Action>) => p.begin('paid', (e) => e.type === 'pay');

  expectTypeOf(keyed$.pipe(matchPattern(paid))).toEqualTypeOf<
    Observable<Keyed<string, { paid: Some<Pay> }>>
  >();
  // @ts-expect-error: the input is not keyed
  action$.pipe(matchPattern(paid));
});
