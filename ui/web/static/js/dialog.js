// Asks for a name or a confirmation. If `act` fails, the dialog stays open and says why.
// `option` labels a tick box. `act` gets the name, and whether the box is ticked.
// `other` is a second choice, as {button, act}. `busy` labels the button while `act` runs.

import { say } from "./message.js";
import { toast } from "./toast.js";

const find = () => document.querySelector("#footnote dialog.asking");
const closed = (dialog) => new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));

/** For a question that no click led to: it waits for a dialog that is open, and resolves when it has closed. */
export async function askInTurn(question) {
  while (find().open) await closed(find());
  openDialog(question);
  while (find().open) await closed(find());
}

export function openDialog({ title, detail = "", value = null, optional = false, option = null, button, busy = button, danger = false, act, other = null }) {
  const dialog = find();
  const field = dialog.querySelector("input");
  const box = dialog.querySelector("[type=checkbox]");
  const failure = dialog.querySelector(".dialog-error");
  const submit = dialog.querySelector("[type=submit]");
  const cancel = dialog.querySelector("[data-action=cancel]");
  const second = dialog.querySelector("[data-action=other]");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".dialog-detail").textContent = detail;
  failure.textContent = "";
  Object.assign(field, { value: value ?? "", hidden: value === null, required: value !== null && !optional });
  box.checked = false;
  box.parentElement.hidden = !option;
  box.nextElementSibling.textContent = option;
  submit.textContent = button;
  submit.classList.toggle("danger", danger);
  cancel.onclick = () => dialog.close();
  Object.assign(second, { hidden: !other, textContent: other?.button ?? "" });
  // A slow `act` may end after the dialog was cancelled, and opened for something else.
  const opening = (dialog.opening = {});
  const isOwn = () => dialog.opening === opening;
  submit.disabled = second.disabled = false;
  const choosing = (chosen) => async (event) => {
    event.preventDefault();
    submit.disabled = second.disabled = true;
    [submit.textContent, failure.textContent] = [busy, ""];
    try {
      await chosen(field.value.trim(), box.checked);
      if (isOwn()) dialog.close();
    } catch (error) {
      if (isOwn() && dialog.open) say(failure, error.message);
      else toast(error.message, { problem: true });
    }
    submit.disabled = second.disabled = false;
    if (isOwn()) submit.textContent = button;
  };
  dialog.querySelector("form").onsubmit = choosing(act);
  second.onclick = other && choosing(other.act);
  dialog.showModal();
  field.select();
}
