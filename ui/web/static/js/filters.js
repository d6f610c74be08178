// Narrows the document list, and the questions, by file type and day of upload. It changes no tick.

import { patch } from "./dom.js";
import { state } from "./state.js";
import { changeTicks } from "./ticks.js";

export const isFiltered = () => Object.keys(state.ticks.filters).length > 0;

export function mountFilters(element) {
  const form = element.querySelector(".filters");
  const button = element.querySelector("[data-action=filter]");
  const { type, from, to } = form.elements;

  function apply() {
    const time_zone = (from.value || to.value) && Intl.DateTimeFormat().resolvedOptions().timeZone;
    const given = { file_types: type.value && [type.value], added_from: from.value, added_to: to.value, time_zone };
    // The last day is out of order for as long as its year is half typed.
    to.min = from.value;
    if (form.checkValidity()) changeTicks({ filters: Object.fromEntries(Object.entries(given).filter(([, value]) => value)) });
  }

  function show(open, { added_from = "", added_to = "" } = {}) {
    form.hidden = !open;
    button.ariaExpanded = open;
    [type.value, from.value, to.value] = ["", added_from, added_to];
  }

  form.addEventListener("change", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  return {
    isOpen: () => !form.hidden,
    showTypes: (html) => {
      patch(type, html);
      const [wanted = ""] = state.ticks.filters.file_types ?? [];
      if (![...type.options].some(({ value }) => value === wanted)) type.add(new Option(wanted, wanted));
      if (form.checkValidity()) type.value = wanted;
    },
    /** Closing it lifts the filter, so none is ever at work unseen. */
    toggle: () => {
      show(form.hidden);
      apply();
    },
    restore: () => show(isFiltered(), state.ticks.filters),
  };
}
