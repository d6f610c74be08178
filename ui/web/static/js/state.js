// What this tab is looking at, shared between the panels. The address keeps what a reload needs.

import { addressed, onTravel, record } from "./address.js";

const start = addressed();
const WRITER = "footnote-writer"; // the tab's own provider and model, which another tab's choice must not replace
const bus = new EventTarget();

export const state = {
  conversation: start.conversation,
  title: "",
  empty: !start.conversation, // no turn is on show
  collection: null, // set once the server has confirmed it
  collectionId: null, // it outlasts a rename; null while the default collection is not stored
  library: null, // counts of the collection's documents
  ticks: { all: true, choices: [], filters: {} },
  wait: null,
  provider: null,
  model: null,
  ...JSON.parse(sessionStorage.getItem(WRITER)),
  mode: undefined, // the server's default, until it is known
  research: "auto", // or "on", or "off"
  answering: false,
  source: null, // {opener, sources, n, evidence, doubt, working}, {opener, document} or {opener, report: {title, action, values}}; a grid's cell adds {card, title}
  offer: null, // {slot}: where the last turn has room for the offer of a model
  view: start.view, // "check", "review", "evaluate", or null for the chat
  grid: start.grid, // the one that Review has open
  tab: start.tab, // of Evaluate, unless it is that of the runs
  run: start.run, // the id of the one that Evaluate has open, or those that it compares, with spaces between
  sidebarOpen: false,
};

export function set(changes, { isStep = false } = {}) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  if ("provider" in changes) sessionStorage.setItem(WRITER, JSON.stringify({ provider: state.provider, model: state.model }));
  record(changes, { isStep, hasSheet: Boolean(state.source || state.sidebarOpen) });
  for (const key of changed) announce(`changed:${key}`);
}

/** A move that Back undoes. */
export const navigate = (changes) => set(changes, { isStep: true });

// The conversation and the collection are set by their panels, once the server has confirmed them.
onTravel(({ conversation, collection, ...place }) => {
  set({ ...place, source: null, sidebarOpen: false });
  announce("travelled", { conversation, collection });
});

/** Runs now and after each change, so the order in which panels load does not matter. */
export function follow(keys, listener) {
  for (const key of keys) listen(`changed:${key}`, listener);
  listener();
}

export function until(key, test) {
  return new Promise((resolve) => follow([key], () => test(state[key]) && resolve()));
}

export function announce(name, detail) {
  bus.dispatchEvent(new CustomEvent(name, { detail }));
}

export function listen(name, listener) {
  bus.addEventListener(name, (event) => listener(event.detail));
}
