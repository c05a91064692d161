/** Calls the builder that a scenario names, so that a name from a newer format fails by name. */
export function choose(what, name, builders) {
  if (!Object.hasOwn(builders, name)) throw new Error(`unknown ${what} ${JSON.stringify(name)}`);
  return builders[name]();
}
