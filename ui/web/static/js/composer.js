// The box in which a question is written.

import { onAction, submitOnEnter } from "./dom.js";
import { pickFiles } from "./files.js";
import { openMenu } from "./menu.js";
import { announce, follow, listen, set, state } from "./state.js";

// Gradio reloads the page when a lost server comes back, and that must not cost a half-written question.
const DRAFT = "footnote-draft";

export function mount({ element }) {
  const form = element.querySelector("form");
  const text = form.querySelector("textarea");
  const send = form.querySelector("[type=submit]");
  const stop = form.querySelector(".stop");
  const failure = element.querySelector(".composer-error");
  const modes = element.querySelector(".modes");

  text.value = sessionStorage.getItem(DRAFT) ?? "";

  function update() {
    sessionStorage.setItem(DRAFT, text.value);
    send.disabled = !text.value.trim() || !state.collection;
    if (!state.answering && document.activeElement === stop) text.focus();
    [send.hidden, stop.hidden] = [state.answering, !state.answering];
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
  }

  function focus() {
    // On a phone this would cover half of the page with a keyboard.
    if (matchMedia("(hover: hover)").matches) text.focus();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (send.disabled || state.answering) return;
    const question = text.value.trim();
    text.value = "";
    announce("ask", { question });
    focus();
  });
  text.addEventListener("input", update);
  submitOnEnter(text);
  onAction(element, {
    files: () => pickFiles(),
    stop: () => announce("stop"),
    dismiss: () => (failure.hidden = true),
    modes: (button) => openMenu(modes, button, state.mode),
    mode: ({ value }) => set({ mode: value }),
  });
  follow(["mode"], () => {
    sessionStorage.setItem("footnote-mode", state.mode);
    const label = modes.querySelector(`[value="${state.mode}"] b`).textContent;
    form.querySelector(".mode span").textContent = state.mode === "mix" ? "" : label;
  });

  listen("not-asked", ({ question, error }) => {
    text.value = [question, text.value].filter(Boolean).join("\n");
    failure.querySelector("span").textContent = error ?? "";
    failure.hidden = !error;
    update();
  });
  for (const name of ["ask", "open-conversation", "provider-changed"]) listen(name, () => (failure.hidden = true));
  listen("open-conversation", focus);
  addEventListener("resize", update);
  follow(["answering", "collection"], update);
  focus();
}
