// The address and the browser's history. An open source or library has an entry of its own, which Back takes away.

const KEYS = ["conversation", "collection", "view", "grid", "tab", "run"];
let entry = { query: location.search, isSheet: Boolean(history.state?.isSheet) };
let isCovered = false;

export function addressed() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(KEYS.map((key) => [key, query.get(key)]));
}

function write(how, query, isSheet) {
  history[how]({ isSheet }, "", `./${query}`);
  entry = { query: location.search, isSheet };
}

/** A sheet's entry outlasts the sheet, since taking it away would race with the next click. The next step uses it. */
export function record(changes, { isStep, hasSheet }) {
  const query = new URLSearchParams(location.search);
  const moved = KEYS.filter((key) => key in changes && (changes[key] || null) !== query.get(key));
  for (const key of moved) changes[key] ? query.set(key, changes[key]) : query.delete(key);
  if (moved.length) write(isStep && !entry.isSheet ? "pushState" : "replaceState", `?${query}`.replace(/\?$/, ""), false);
  if (hasSheet && !entry.isSheet) write("pushState", location.search, true);
  isCovered = hasSheet;
}

/** Back or Forward. */
export function onTravel(arrive) {
  addEventListener("popstate", () => {
    const changesNothing = entry.isSheet && !isCovered && entry.query === location.search;
    entry = { query: location.search, isSheet: Boolean(history.state?.isSheet) };
    if (changesNothing) history.back();
    else arrive(addressed());
  });
}
