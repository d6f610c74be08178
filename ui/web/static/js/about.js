// The dialog in which a user corrects what a document was taken to be.

import { say } from "./message.js";

/** `save` gets the fields that changed. A null, for a field or for all, brings back what was found. */
export function correctAbout(dialog, { name, about, corrected }, save) {
  const form = dialog.querySelector("form");
  const fields = [...form.querySelectorAll("[name]")];
  const failure = dialog.querySelector(".dialog-error");
  const reset = dialog.querySelector("[data-action=reset]");
  dialog.querySelector(".dialog-detail").textContent = name;
  failure.textContent = "";
  reset.hidden = !corrected.length;
  for (const field of fields) {
    field.value = field.dataset.was = written(about[field.name]);
    field.closest("label").classList.toggle("corrected", corrected.includes(field.name));
  }
  const saving = (changes) => async (event) => {
    event.preventDefault();
    try {
      await save(changes());
      dialog.close();
    } catch (error) {
      say(failure, error.message);
    }
  };
  const changed = () => fields.filter(({ value, dataset }) => value.trim() !== dataset.was);
  form.onsubmit = saving(() => Object.fromEntries(changed().map((field) => [field.name, read(field)])));
  reset.onclick = saving(() => null);
  dialog.querySelector("[data-action=cancel]").onclick = () => dialog.close();
  dialog.showModal();
}

function written(value) {
  if (value === null || typeof value === "string") return value ?? "";
  return (Array.isArray(value) ? value : Object.entries(value).map((role) => role.join(": "))).join("\n");
}

function read({ name, value }) {
  const lines = value.split("\n").filter((line) => line.trim());
  if (name !== "roles") return name === "names" ? lines : value;
  const roles = new Map();
  for (const line of lines) {
    const [word, ...rest] = line.split(":");
    const role = word.trim();
    roles.set(role, [roles.get(role), rest.join(":").trim()].filter(Boolean).join("; "));
  }
  return Object.fromEntries(roles);
}
