// Adds a document from a web address, or from pasted text.

import { openDialog } from "./dialog.js";
import { say } from "./message.js";
import { announce, set, state } from "./state.js";
import { toast } from "./toast.js";

export function addingActions(element, call) {
  const done = (told) => {
    toast(told);
    announce("documents-changed");
  };
  const add = async (action, values) => {
    const collection = await call("current_name", { collection: state.collection, collection_id: state.collectionId ?? null });
    done(await call(action, { collection, ...values }));
  };
  return {
    link: () =>
      openDialog({
        title: "Add a web page",
        detail: "Give its address, or that of a PDF or another file. Footnote fetches it once and keeps a snapshot.",
        value: "",
        button: "Add",
        busy: "Fetching…",
        act: (url) => add("add_link", { url }),
      }),
    paste: () => paste(element.querySelector(".pasting"), (values) => add("paste_text", values)),
    refresh: async (button) => {
      const { key: id, name } = button.closest("li").dataset;
      toast(`Fetching “${name}”…`);
      done(await call("refresh_link", { id }));
      if (state.source?.document === id) set({ source: { ...state.source } });
    },
  };
}

/** What was typed stays until it has been added, so that a stray Escape loses nothing. */
function paste(dialog, add) {
  const form = dialog.querySelector("form");
  const failure = dialog.querySelector(".dialog-error");
  const submit = dialog.querySelector("[type=submit]");
  failure.textContent = "";
  dialog.querySelector("[data-action=cancel]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await add(Object.fromEntries(new FormData(form)));
      form.reset();
      dialog.close();
    } catch (error) {
      say(failure, error.message);
    }
    submit.disabled = false;
  };
  dialog.showModal();
}
