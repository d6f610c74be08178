// Which documents a question searches: all or none, but for the exceptions. Kept for the life of the tab.

import { set, state } from "./state.js";

const storageKey = () => `footnote-ticks:${state.collection}`;

export function restoreTicks() {
  set({ ticks: JSON.parse(sessionStorage.getItem(storageKey())) ?? { all: true, exceptions: [] } });
}

export function setTicks(all, exceptions = []) {
  sessionStorage.setItem(storageKey(), JSON.stringify({ all, exceptions }));
  set({ ticks: { all, exceptions } });
}

export function tick(id, ticked) {
  const { all, exceptions } = state.ticks;
  const others = exceptions.filter((other) => other !== id);
  setTicks(all, ticked === all ? others : [...others, id]);
}

export const isTicked = (id) => state.ticks.all !== state.ticks.exceptions.includes(id);

export function countTicked(total) {
  const { all, exceptions } = state.ticks;
  return all ? total - exceptions.length : exceptions.length;
}
