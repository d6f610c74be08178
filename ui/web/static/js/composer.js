// The box in which a question is written.

import { offerDictation } from "./dictation.js";
import { onAction, reporting, submitOnEnter } from "./dom.js";
import { pickFiles } from "./files.js";
import { openMenu } from "./menu.js";
import { say } from "./message.js";
import { announce, follow, listen, set, state } from "./state.js";

// Gradio reloads the page when a lost server comes back, and that must not cost a half-written question.
const DRAFT = "footnote-draft";
const MODE = "footnote-mode";
const RESEARCH = "footnote-research";

export function mount({ element, call }) {
  const form = element.querySelector("form");
  const text = form.querySelector("textarea");
  const send = form.querySelector("[type=submit]");
  const stop = form.querySelector(".stop");
  const failure = element.querySelector(".composer-error");
  const modes = element.querySelector(".modes");

  // The box is on show before this script has loaded, so it may hold text already.
  text.value = [sessionStorage.getItem(DRAFT), text.value].filter(Boolean).join(" ");

  function update() {
    sessionStorage.setItem(DRAFT, text.value);
    send.disabled = !text.value.trim() || !state.collection || !state.provider;
    if (!state.answering && document.activeElement === stop) text.focus();
    [send.hidden, stop.hidden] = [state.answering, !state.answering];
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
  }

  function fail(reason) {
    say(failure.querySelector("span"), reason ?? "");
    failure.hidden = !reason;
  }

  /** At the cursor, and apart from the words around it. */
  function write(words) {
    const [before, after] = [text.value.slice(0, text.selectionEnd), text.value.slice(text.selectionEnd)];
    const spaced = `${/\S$/.test(before) ? " " : ""}${words}${/^\S/.test(after) ? " " : ""}`;
    text.setRangeText(spaced, before.length, before.length, "end");
    update();
    focus();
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
  listen("changed:view", offerDictation(element, call, { write, fail })); // no microphone stays on out of sight
  onAction(element, {
    files: () => pickFiles(),
    stop: () => announce("stop"),
    dismiss: () => (failure.hidden = true),
    modes: (button) => openMenu(modes, button, state.mode, state.research),
    mode: ({ value }) => {
      sessionStorage.setItem(MODE, value);
      set({ mode: value });
    },
    research: ({ value }) => {
      sessionStorage.setItem(RESEARCH, value);
      set({ research: value });
    },
  });

  const loadMode = reporting(async () => {
    const usual = sessionStorage.getItem(MODE) ?? (await call("default_mode"));
    set({ mode: sessionStorage.getItem(MODE) ?? usual ?? undefined });
  });
  set({ research: sessionStorage.getItem(RESEARCH) ?? state.research });
  follow(["mode", "research"], () => {
    const label = modes.querySelector(`[value="${state.mode}"]:not([value=mix]) b`)?.textContent;
    const sign = modes.querySelector(`[value="${state.research}"]`)?.dataset.sign;
    form.querySelector(".mode span").textContent = [label, sign].filter(Boolean).join(" · ");
  });
  listen("defaults-changed", () => {
    sessionStorage.removeItem(MODE);
    loadMode();
  });
  loadMode();

  listen("not-asked", ({ question, error }) => {
    text.value = [question, text.value].filter(Boolean).join("\n");
    fail(error);
    update();
  });
  for (const name of ["ask", "open-conversation", "provider-changed"]) listen(name, () => (failure.hidden = true));
  listen("open-conversation", focus);
  addEventListener("resize", update);
  follow(["answering", "collection", "provider"], update);
  listen("changed:view", () => {
    requestAnimationFrame(update); // a hidden box has no height
    if (!state.view) queueMicrotask(focus); // once the frame has shown it
  });
  if (document.activeElement === document.body) focus(); // not out of a field in which the user has begun
}
