// The form for a new grid. What is written in it outlasts a reload.

import { mountColumns } from "./grid-columns.js";
import { mountCost, pickModel } from "./grid-cost.js";
import { follow, state } from "./state.js";

const DRAFT = "footnote-grid";

export function mountForm(form, call, onStarted) {
  const { title, scope } = form.elements;
  const model = form.querySelector(".model");
  const columns = mountColumns(form.querySelector(".column-editor"), call);
  const kept = JSON.parse(sessionStorage.getItem(DRAFT)) ?? { name: "", columns: [] };
  let chosen = false; // a provider, here; until then it is the chat's
  title.value = kept.name;
  columns.write(kept.columns);

  async function request() {
    const choice = await model.choice?.catch(() => null);
    if (!columns.read().length || !choice || !state.collection) return null;
    return { collection: state.collection, ticks: scope.value === "ticked" ? state.ticks : {}, columns: columns.read(), ...choice };
  }

  const changed = mountCost(form, {
    request,
    estimate: (values) => call("estimate_grid", values),
    start: async (values) => {
      const id = await call("create_grid", { title: title.value.trim() || title.placeholder, ...values });
      sessionStorage.removeItem(DRAFT);
      title.value = "";
      columns.write([]);
      changed();
      onStarted(id);
    },
  });
  form.addEventListener("input", ({ target }) => {
    chosen ||= model.contains(target);
    sessionStorage.setItem(DRAFT, JSON.stringify({ name: title.value, columns: columns.read() }));
  });
  follow(["collection", "ticks"], () => {
    form.querySelector(".collection").textContent = state.collection;
    title.placeholder = `Review of ${state.collection ?? "documents"}`;
    if (!form.hidden) changed();
  });

  function followChat() {
    if (form.hidden || chosen) return;
    pickModel(model, call, state.provider, state.model);
    changed();
  }
  follow(["provider", "model"], followChat);

  return function show() {
    followChat();
    columns.loadSets();
    if (matchMedia("(hover: hover)").matches) form.querySelector("[name=question]").focus();
  };
}
