// Opens every operator on the strict backend.
import { Host } from '../../src/core/runtime/host.js';
import { Mailbox } from '../../src/core/runtime/mailbox.js';
import { Codec } from '../../src/state/checkpoint/codec.js';
import { endTurn, strict, strictTables } from './strict-backend.js';

strict.isOn = true;

function around(prototype, name, wrapper) {
  const original = prototype[name];
  prototype[name] = function (...parameters) {
    return wrapper.call(this, original.bind(this), ...parameters);
  };
}

around(Host.prototype, 'open', function (open, tables) {
  open(strictTables(tables, this.lineage.job?.settings.codec ?? new Codec()));
});

// A turn of one mailbox may hold turns of others, and the rows of the outer one are still in use meanwhile.
let depth = 0;
const leaveTurn = () => --depth === 0 && endTurn();

around(Mailbox.prototype, 'enter', (enter) => enter() && ++depth > 0);
around(Mailbox.prototype, 'leave', (leave) => {
  leaveTurn();
  leave();
});
for (const name of ['take', 'takeFirst', 'between']) {
  around(Mailbox.prototype, name, (add, task) =>
    add(() => {
      depth++;
      try {
        task();
      } finally {
        leaveTurn();
      }
    }),
  );
}
