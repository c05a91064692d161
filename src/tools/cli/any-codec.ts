import { type ClassCodec, Codec } from '../../state/checkpoint/codec.js';

const CLASS_TAG = /\{"\$":\[("class (?:[^"\\]|\\.)*")/g;

/** Reads state without the job's `codec`. Each class gets a stand-in, which is stored again just as it was. */
export class AnyCodec extends Codec {
  readonly #classes = new Map<string, ClassCodec<unknown>>();
  #codec = new Codec();

  override decode(text: string): unknown {
    for (const [, tag = ''] of text.matchAll(CLASS_TAG)) {
      const name = (JSON.parse(tag) as string).slice('class '.length);
      if (!this.#classes.has(name))
        this.#codec = new Codec(Object.fromEntries(this.#classes.set(name, standIn())));
    }
    return this.#codec.decode(text);
  }

  override encode(...args: Parameters<Codec['encode']>): string {
    return this.#codec.encode(...args);
  }
}

function standIn(): ClassCodec<{ data: unknown }> {
  class Stored {
    data: unknown;
  }
  return {
    type: Stored,
    encode: ({ data }) => data,
    decode: (data) => Object.assign(new Stored(), { data }),
  };
}
