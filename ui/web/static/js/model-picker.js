// The choice of a provider for one piece of work. It changes nothing in the chat.

import { newestOnly, patch, reporting } from "./dom.js";

/** A provider and its model, with where the text goes. `box.choice` resolves with what is on show. */
export function mountModel(box, call, provider = null, model = null, alsoCalled = async () => ({})) {
  const draw = newestOnly(
    (shown) => shown,
    ({ html, ...choice }) => {
      patch(box, html);
      for (const select of box.querySelectorAll("select")) select.value = choice[select.name] ?? "";
    },
  );
  function load(provider, model) {
    const shown = alsoCalled().then((others) => call("show_model", { provider, model, writes: "writes" in box.dataset, ...others }));
    box.redraw = () => shown.then((shown) => load(shown.provider, shown.model), () => load(provider, model));
    box.choice = shown.then(({ provider, model }) => ({ provider, model }));
    return reporting(() => Promise.all([draw(shown), box.choice]))();
  }
  box.onchange = ({ target }) => load(box.querySelector("[name=provider]").value, target.name === "model" ? target.value : null);
  return box.choice ?? load(provider, model);
}
