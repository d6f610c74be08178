// Narrows the document list by file type and day of upload, and ticks what is left.

import { patch, reporting } from "./dom.js";
import { state } from "./state.js";
import { setTicks } from "./ticks.js";

export function mountFilters({ element, call }, refresh) {
  const form = element.querySelector(".filters");
  const button = element.querySelector("[data-action=filter]");
  const { type, from, to } = form.elements;
  let applied = {};
  let changes = 0;

  async function apply() {
    const { collection } = state;
    const mine = ++changes;
    const given = { file_types: type.value && [type.value], added_from: from.value, added_to: to.value };
    const filters = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
    // The last day is out of order for as long as its year is half typed.
    to.min = from.value;
    if (!form.checkValidity()) return;
    const ids = Object.keys(filters).length ? await call("matching_documents", { collection, filters }) : null;
    if (mine !== changes || collection !== state.collection) return;
    if (ids || Object.keys(applied).length) setTicks(!ids, ids ?? []);
    applied = filters;
    await refresh();
  }

  function show(open) {
    form.hidden = !open;
    button.ariaExpanded = open;
    form.reset();
  }

  form.addEventListener("change", reporting(apply));
  form.addEventListener("submit", (event) => event.preventDefault());
  return {
    values: () => applied,
    isOpen: () => !form.hidden,
    showTypes: (html) => patch(type, html),
    /** Closing it lifts the filter, so none is ever at work unseen. */
    toggle: () => {
      show(form.hidden);
      return apply();
    },
    forget: () => {
      show(false);
      applied = {};
    },
  };
}
