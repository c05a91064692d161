import { AsyncPipe } from '@angular/common';
import { ChangeDetectionStrategy, Component, inject } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { Votes } from './votes';

@Component({
  selector: 'app-votes',
  imports: [AsyncPipe],
  changeDetection: ChangeDetectionStrategy.OnPush,
  template: `
    @for (fruit of fruits; track fruit) {
      <button (click)="votes.cast(fruit)">{{ fruit }}</button>
    }
    <ol>
      @for (row of ranking(); track row.key) {
        <li>{{ row.key }}: {{ row.value }}</li>
      }
    </ol>
    <p role="status">Votes in the last round: {{ (votes.round$ | async)?.value ?? 'none yet' }}</p>
  `,
})
export class App {
  protected readonly fruits = ['Apple', 'Pear', 'Plum'];
  protected readonly votes = inject(Votes);
  protected readonly ranking = toSignal(this.votes.ranking$, { initialValue: [] });
}
