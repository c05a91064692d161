// The example as its spec loads it, with a count of Angular's checks. The app does not need this file.
import { started } from './main';
import { afterEveryRender, ApplicationRef, NgZone } from '@angular/core';
import { concatWith, NEVER, range } from 'rxjs';
import { count, keyBy, tumbling, windowBy, withProcessingTime } from 'tidemark';

globalThis.probe = started.then(({ injector }) => {
  const probe = { checks: 0, zones: [], whenStable: () => injector.get(ApplicationRef).whenStable() };
  afterEveryRender(() => probe.checks++, { injector });

  /** Subscribes as a component would, to many results that one timer gives. A plain field renders only in the zone. */
  probe.burst = (keys) =>
    injector.get(NgZone).run(() => {
      range(0, keys)
        .pipe(concatWith(NEVER), withProcessingTime(), keyBy(String), windowBy(tumbling('1h'), count()))
        .subscribe(() => probe.zones.push(NgZone.isInAngularZone()));
    });
  return probe;
});
