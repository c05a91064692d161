/** Safari cannot iterate a stream. */
export async function* blocksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let step; !(step = await reader.read()).done;) yield step.value;
  } finally {
    // Not awaited: for a clone it settles only once the original is cancelled too.
    reader.cancel().catch(() => {});
  }
}
