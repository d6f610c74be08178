// The form that starts an evaluation. It keeps what was entered, so that a second run is one change away.

import { openDialog } from "./dialog.js";
import { debounced, fieldValues, onAction, patch } from "./dom.js";
import { say } from "./message.js";
import { mountModel } from "./model-picker.js";
import { follow, state } from "./state.js";

const POLL_MILLISECONDS = 500;

export async function mountPlan(form, call, onStarted) {
  patch(form, (await call("show_form")).html);
  const find = (selector) => form.querySelector(selector);
  const [questionsFailure, startFailure] = form.querySelectorAll("[role=alert]");
  const { title, count, judged, fresh, keep, on_change: onChange, webhook, per_minute: perMinute } = form.elements;
  const submit = find("[type=submit]");
  const rows = find(".configurations");
  let cases = [];

  async function working(button, failure, work) {
    Object.assign(button, { disabled: true, ariaBusy: "true" });
    failure.hidden = true;
    try {
      await work();
    } catch (error) {
      say(failure.querySelector("span"), error.message);
      failure.hidden = false;
    }
    Object.assign(button, { disabled: false, ariaBusy: null });
    submit.disabled = !cases.length;
  }

  const takeQuestions = (button, name, request) =>
    working(button, questionsFailure, async () => {
      const taken = await request();
      cases = taken.cases;
      title.placeholder = name;
      patch(find(".cases"), taken.html);
      find(".drafter").hidden = true;
    });

  async function draft() {
    const id = await call("start_draft", { collection: state.collection, count: count.value, ...(await find(".drafter .model").choice) });
    try {
      for (;;) {
        const shown = await call("show_draft", { id });
        if (shown.cases) return shown;
        patch(find(".drafting"), shown.html);
        await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      }
    } finally {
      patch(find(".drafting"), "");
    }
  }

  function addRow(provider, model) {
    rows.append(find("template").content.cloneNode(true));
    const row = rows.lastElementChild;
    const embedder = row.querySelector("[name=embedding_model]");
    const alsoCalled = async () => ({ embedding_model: embedder.value.trim() || null, judge: await judge() });
    embedder.oninput = debounced(() => row.querySelector(".model").redraw());
    return mountModel(row.querySelector(".model"), call, provider, model, alsoCalled);
  }

  const judge = () => (judged.checked ? find(".judge").choice : null);
  const redrawRows = () => rows.querySelectorAll(".model").forEach((box) => box.redraw());

  onAction(form, {
    file: (button) => {
      const input = Object.assign(document.createElement("input"), { type: "file", accept: ".jsonl,.csv,.tsv,.json,.txt" });
      input.onchange = () => {
        const [file] = input.files;
        takeQuestions(button, file.name, async () => call("read_questions", { name: file.name, data: await base64(file) }));
      };
      input.click();
    },
    marked: (button) => takeQuestions(button, "Marked answers", () => call("marked_questions", { collection: state.collection })),
    drafter: () => {
      find(".drafter").hidden = false;
      return mountModel(find(".drafter .model"), call);
    },
    draft: (button) => count.reportValidity() && takeQuestions(button, "Drafted questions", draft),
    halt: ({ value: id }) => call("stop_draft", { id }),
    drop: (button) => {
      const row = button.closest("li");
      const kept = cases.toSpliced([...row.parentElement.children].indexOf(row), 1);
      return takeQuestions(button, title.placeholder, () => call("show_questions", { cases: kept }));
    },
    reword: (button) => {
      const row = button.closest("li");
      const place = [...row.parentElement.children].indexOf(row);
      const expect = (answers, answerable) => {
        const changed = cases.with(place, { ...cases[place], answers, answerable });
        return takeQuestions(button, title.placeholder, () => call("show_questions", { cases: changed }));
      };
      const [first = "", ...others] = cases[place].answers;
      openDialog({
        title: "What is the right answer?",
        detail: "For this evaluation only. A short answer, with only what matters, is scored best.",
        value: first.replace(/\s+/g, " "),
        button: "Save",
        act: (answer) => expect([answer, ...others], true),
        other: { button: "Should decline", act: () => expect([], false) },
      });
    },
    another: () => addRow("quotes", null),
    less: (button) => button.closest("li").remove(),
  });
  judged.onchange = () => {
    find(".judge").hidden = !judged.checked;
    if (judged.checked) mountModel(find(".judge"), call);
    redrawRows();
  };
  form.addEventListener("change", ({ target }) => target.closest(".judge") && redrawRows());
  keep.onchange = () => (find(".keeping").hidden = !keep.checked);
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.toggleAttribute("open", true), true);

  form.onsubmit = (event) => {
    event.preventDefault();
    working(submit, startFailure, async () => {
      const configured = async (row) => ({ ...fieldValues(row.querySelector(".fields")), ...(await row.querySelector(".model").choice) });
      const plan = {
        name: title.value.trim() || title.placeholder,
        questions: cases,
        collection: state.collection,
        configurations: await Promise.all([...rows.children].map(configured)),
        judge: await judge(),
        per_minute: perMinute.value || null,
        fresh: fresh.checked,
      };
      if (!keep.checked) return onStarted(await call("start_runs", { plan }));
      const id = await call("save_evaluation", { plan, on_change: onChange.checked });
      if (webhook.value.trim()) await call("set_webhook", { id, address: webhook.value.trim() });
      webhook.value = ""; // it is a secret
      await onStarted(await call("rerun_saved", { id }));
    });
  };
  follow(["collection"], () => (find(".collection").textContent = state.collection));
  await addRow(state.provider, state.model);
}

/** Bytes, so that the server can tell the file's encoding. */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
