// Under a request that needed writing: the ways to a language model. Each ends by asking again.

import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { say } from "./message.js";
import { follow, listen, state } from "./state.js";
import { askAgain } from "./turn-actions.js";

/** `choose` and `pull` are the picker's. */
export function mountOffer({ call, choose, pull }) {
  // One card moves between the turns, so that a download or a half-typed key outlasts a redraw.
  const card = Object.assign(document.createElement("section"), { className: "offer", ariaLabel: "Have a model write it" });
  let busy = false;

  const load = newestOnly(
    () => call("show_offer", { provider: state.provider, model: state.model, collection: state.collection }),
    (html) => busy || patch(card, html),
  );
  const look = reporting(() => card.isConnected && !busy && load());

  async function write(control, prepare) {
    if (busy) return;
    const option = control.closest(".option");
    const { provider, model } = option.dataset;
    const { turn } = card.closest(".turn");
    const before = state.provider;
    const failure = option.querySelector(".failure");
    const setBusy = (now) => card.querySelectorAll("button").forEach((button) => (button.disabled = busy = now));
    failure.textContent = "";
    setBusy(true);
    try {
      await prepare?.(option, option.dataset);
      // A download is long. Whoever has chosen another model or gone on meanwhile is not overruled.
      if (state.provider === before) await choose(provider, model || null);
      const article = card.isConnected && card.closest(".turn:last-child");
      if (state.provider === provider && article?.turn?.id === turn.id) askAgain(article, { ...article.chosen, route: null });
    } catch (error) {
      say(failure, error.message);
    }
    setBusy(false);
    if (!failure.textContent) look();
  }

  onAction(card, {
    look,
    write: (button) => write(button),
    fetch: (button) =>
      write(button, (option, { model }) => {
        const progress = option.querySelector(".pulling");
        return pull(model, progress).finally(() => progress.replaceChildren());
      }),
  });
  card.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = event.target;
    write(form, (_, { provider }) => call("save_working_key", { provider, key: form.querySelector("input").value }).then(() => form.reset()));
  });

  follow(["offer"], () => {
    const slot = state.offer?.slot;
    if (slot?.contains(card)) return;
    if (!slot) return card.remove();
    slot.append(card);
    look();
  });
  for (const change of ["changed:provider", "changed:model", "changed:collection", "reviewer-changed"]) listen(change, look);
  addEventListener("focus", look); // back from starting Ollama
}
