// The dialog that picks who gives a second opinion, and asks for it.

import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { say } from "./message.js";
import { announce, listen, state } from "./state.js";

export function mount({ element, call }) {
  const dialog = element.querySelector("dialog");
  const form = dialog.querySelector("form");
  const picker = form.querySelector(".reviewer-picker");
  const failure = form.querySelector(".dialog-error");
  const submit = form.querySelector("[type=submit]");
  const saveButton = form.querySelector("[data-action=save]");
  let article = null;
  let choice = null; // what the dialog shows, with where its text goes

  const load = newestOnly(
    async (provider, model) => {
      submit.disabled = saveButton.disabled = true;
      return { opening: !provider, ...(await call("show_reviewer", { provider, model })) };
    },
    ({ opening, html, provider, model, ready, always }) => {
      choice = { provider, model };
      patch(picker, html);
      form.elements.provider.value = provider;
      form.elements.model.value = model ?? "";
      submit.disabled = !ready;
      saveButton.disabled = false;
      if (!opening) return;
      form.elements.always.checked = always;
      if (ready) submit.focus();
    },
  );
  const explaining = (work) => work.then(() => true).catch((error) => say(failure, error.message));
  const save = () =>
    explaining(call("choose_reviewer", { ...choice, always: form.elements.always.checked }).then(() => announce("reviewer-changed")));

  const review = reporting(async (article, values) => {
    const button = article.querySelector("[data-action=review]");
    const status = article.querySelector(".reviewing");
    const setBusy = (isBusy) => ([button.disabled, status.textContent] = [isBusy, isBusy ? "Getting a second opinion…" : ""]);
    setBusy(true);
    const turn = await call("review_answer", values).finally(() => setBusy(false));
    announce("turn-changed", turn);
  });

  picker.addEventListener("change", ({ target }) => {
    failure.textContent = "";
    explaining(target.name === "provider" ? load(target.value, null) : load(choice.provider, target.value));
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!(await save())) return;
    dialog.close();
    const { conversation, collection, ticks } = state;
    review(article, { ...choice, conversation_id: conversation, answer_id: article.turn.answer_id, collection, ticks });
  });
  onAction(form, { cancel: () => dialog.close(), save: async () => (await save()) && dialog.close() });
  // Out of the page while closed, so that it never shows an earlier choice.
  dialog.addEventListener("close", () => picker.replaceChildren());
  listen("review", (asked) => {
    article = asked;
    failure.textContent = "";
    dialog.showModal();
    explaining(load(null, null));
  });
}
