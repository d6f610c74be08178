// Which documents a question searches, as ticks.py reads it. Kept for the life of the tab, by the collection's id.

import { set, state } from "./state.js";

const storageKey = (collectionId) => `footnote-ticks:${collectionId}`;

export function storedTicks(collectionId) {
  return JSON.parse(sessionStorage.getItem(storageKey(collectionId))) ?? { all: true, choices: [], filters: {} };
}

export function changeTicks(changes) {
  const ticks = { ...state.ticks, ...changes };
  set({ ticks });
  if (state.collectionId) sessionStorage.setItem(storageKey(state.collectionId), JSON.stringify(ticks));
}

/** Each choice is {id, name, version, ticked}. */
export function choose(choices) {
  const ids = new Set(choices.map(({ id }) => id));
  changeTicks({ choices: [...state.ticks.choices.filter(({ id }) => !ids.has(id)), ...choices] });
}

/** `ids`: a document's, and those of the archives, mails and selections that it is in. The last choice on any of them holds. */
export const isTicked = (ids) => state.ticks.choices.findLast(({ id }) => ids.includes(id))?.ticked ?? state.ticks.all;
