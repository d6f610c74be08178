// The provider and model of this tab, and help in setting them up.

import { openDialog } from "./dialog.js";
import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { mountOffer } from "./offer.js";
import { announce, listen, set, state } from "./state.js";
import { toast } from "./toast.js";

const POLL_MILLISECONDS = 5000;

export function mount({ element, call, stream }) {
  const picker = element.querySelector(".provider-picker");
  const help = element.querySelector(".provider-help");
  let problem = null;
  let keyOpen = false;
  let pulling = false;
  let checks = 0;

  async function fetchView(action, values) {
    const { collection } = state;
    return { collection, ...(await call(action, { ...values, collection })) };
  }

  const load = newestOnly(fetchView, (view) => {
    problem = view.problem;
    set({ provider: view.provider, model: view.model, wait: view.wait });
    patch(picker, view.picker);
    if (view.collection !== state.collection) checkPrivacy();
    showChoice();
    if (pulling) return;
    patch(help, view.help);
    help.hidden = !problem && !keyOpen;
  });
  const check = reporting(() => load("show_provider", { provider: state.provider, model: state.model }));

  /** A second opinion, or an automatic evaluation, can be turned on from any tab, or any computer. */
  async function checkPrivacy() {
    const { provider, model, collection } = state;
    const lines = picker.querySelector(".recipients");
    const mine = ++checks;
    if (!lines) return;
    const { privacy } = await call("show_provider", { provider, model, collection, only_privacy: true }).catch(() => ({ privacy: "" }));
    if (mine === checks && provider === state.provider && model === state.model) patch(lines, privacy);
  }

  function showChoice() {
    for (const select of picker.querySelectorAll("select")) select.value = state[select.name] ?? "";
  }

  async function choose(provider, model) {
    keyOpen = false;
    // Listing models takes a while. A question asked meanwhile must not go to the provider just left.
    set({ provider, model });
    picker.ariaBusy = "true";
    announce("provider-changed");
    await load("choose_provider", { provider, model }).finally(() => (picker.ariaBusy = null));
  }

  async function pull(model, progress) {
    if (pulling) throw new Error("Wait for the download that is under way.");
    pulling = true;
    try {
      await stream({ model }, ({ html }) => patch(progress, html));
    } finally {
      pulling = false;
      await check();
    }
  }

  picker.addEventListener(
    "change",
    reporting(({ target }) => {
      if (target.name === "provider") return choose(target.value, null);
      if (target.name === "wait") {
        set({ wait: target.value });
        return call("choose_wait", { wait: target.value });
      }
      if (target.value) return choose(state.provider, target.value);
      showChoice();
      const detail = "Its name, exactly as the provider spells it.";
      openDialog({ title: "Another model", detail, value: "", button: "Use it", act: (name) => choose(state.provider, name) });
    }),
  );

  help.addEventListener(
    "submit",
    reporting(async (event) => {
      event.preventDefault();
      await call("save_key", { provider: state.provider, key: event.target.querySelector("input").value });
      event.target.reset();
      toast("Key saved");
      await choose(state.provider, state.model);
    }),
  );

  onAction(element, {
    check,
    key: () => {
      keyOpen = !keyOpen;
      help.hidden = !problem && !keyOpen;
      help.querySelector("input")?.focus();
    },
    forget: () => call("forget_key", { provider: state.provider }).then(check),
    pull: async (button) => {
      const { provider } = state;
      const { model } = button.dataset;
      button.disabled = true;
      await pull(model, help);
      if (state.provider === provider) await choose(provider, model);
    },
  });
  mountOffer({ call, choose, pull });

  addEventListener("focus", () => (problem || !picker.children.length ? check() : checkPrivacy())); // back from starting Ollama
  const tabs = new BroadcastChannel("footnote-reviewer");
  tabs.onmessage = checkPrivacy;
  listen("reviewer-changed", () => {
    tabs.postMessage(null);
    checkPrivacy();
  });
  setInterval(() => document.hidden || checkPrivacy(), POLL_MILLISECONDS);
  listen("changed:collection", checkPrivacy);
  listen("answer-failed", check);
  listen("defaults-changed", reporting(() => load("show_provider", { provider: null, model: null })));
  check();
}
