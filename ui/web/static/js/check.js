// The Check view: a form for the text, and in its place the text with its verdicts.

import { onAction, patch, reporting } from "./dom.js";
import { copyText, download } from "./files.js";
import { openGrounds, showTips } from "./grounds.js";
import { say } from "./message.js";
import { follow, listen, set, state } from "./state.js";
import { toast } from "./toast.js";

const DRAFT = "footnote-check"; // a reload must not cost the text

export function mount({ element, call, stream }) {
  const [section, form, result, bar, article] = [".check", "form", ".check-result", ".check-bar", ".checked"].map((selector) => element.querySelector(selector));
  const [text, question, submit, failure, chip] = ["textarea", ".field", "[type=submit]", ".problem", ".draft-file"].map((selector) => form.querySelector(selector));
  const kept = JSON.parse(sessionStorage.getItem(DRAFT)) ?? {};
  let file = kept.file ?? null; // that the text came from
  let reading = null; // the file that is on its way
  let run = null; // {id, stopping}
  [text.value, question.value] = [kept.text ?? "", kept.question ?? ""];

  function update() {
    if (!text.value) file = null;
    submit.disabled = !text.value.trim() || !state.collection || Boolean(reading);
    chip.hidden = !(file || reading);
    chip.firstChild.textContent = reading ? `Reading ${reading.name}…` : file?.name;
    form.querySelector(".remark").textContent = state.collection ? `Against the ticked documents of “${state.collection}”` : "";
    try {
      sessionStorage.setItem(DRAFT, JSON.stringify({ text: text.value, question: question.value, file }));
    } catch {
      sessionStorage.removeItem(DRAFT); // too long to keep, and to check
    }
  }

  function showForm(error = "") {
    [form.hidden, result.hidden, failure.hidden] = [false, true, !error];
    say(failure.querySelector("span"), error);
    if (!section.hidden) set({ source: null });
    if (!section.hidden && matchMedia("(hover: hover)").matches) text.focus();
  }

  async function read(picked) {
    if (run) return toast("Wait for the check, or stop it.");
    showForm();
    reading = picked;
    update();
    const draft = await postFile(picked).catch((error) => ({ error }));
    if (reading !== picked) return;
    reading = null;
    if (draft.error) showForm(draft.error.message);
    else [text.value, file] = [draft.text, draft.file];
    update();
    if (!draft.error) form.requestSubmit();
  }

  function draw(view) {
    if (run.stopping && !run.id && view.run) stop(view.run);
    run.id = view.run;
    if (view.html === article.turn?.html && view.bar === article.turn.bar) return;
    const hadFocus = bar.contains(document.activeElement) || form.contains(document.activeElement);
    patch(bar, view.bar);
    patch(article, view.html);
    article.turn = view;
    if (result.hidden) {
      [form.hidden, result.hidden] = [true, false];
      article.parentElement.scrollTop = 0;
    }
    if (hadFocus && !bar.contains(document.activeElement)) article.parentElement.focus();
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.disabled || run) return;
    run = {};
    article.turn = null;
    article.replaceChildren();
    const request = { text: text.value, file, question: question.value.trim() || null, collection: state.collection };
    try {
      await stream({ request, ticks: state.ticks }, draw);
      element.querySelector("[role=status]").textContent = bar.querySelector(".tally").textContent;
    } catch (error) {
      showForm(error.message);
    }
    run = null;
  });
  form.addEventListener("input", update);
  text.addEventListener("beforeinput", () => {
    if (text.selectionEnd - text.selectionStart === text.value.length) file = null; // another text takes its place
  });
  text.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && form.requestSubmit());

  const stop = reporting((id) => call("stop_check", { run: id }));
  function stopRun() {
    if (run?.id) stop(run.id);
    else if (run) run.stopping = true;
  }

  showTips(article);
  onAction(section, {
    pick: () => {
      const input = Object.assign(document.createElement("input"), { type: "file" });
      input.onchange = () => read(input.files[0]);
      input.click();
    },
    clear: () => {
      if (!reading) text.value = "";
      reading = null;
      update();
      text.focus();
    },
    cite: openGrounds,
    stop: stopRun,
    edit: () => showForm(),
    copy: () => copyText(article.turn.copied).then(() => toast("Copied")),
    save: () => download(`${file?.name.replace(/\.\w+$/, "") ?? "Text"}, checked`, "md", article.turn.exported),
  });
  article.addEventListener("click", ({ target }) => {
    const sentence = target.closest(".said");
    if (!sentence || target.closest("a") || !getSelection().isCollapsed) return;
    article.querySelector(`.verdict[data-sentence="${sentence.dataset.sentence}"]`)?.click();
  });
  listen("stop-check", stopRun);
  listen("quotes-removed", () => run || showForm()); // the result may quote what was removed
  listen("check-files", (files) => (files.length === 1 ? read(files[0].file) : toast("Drop one file to check it.", { problem: true })));
  follow(["view", "collection"], () => {
    const arrives = section.hidden && state.view === "check";
    section.hidden = state.view !== "check";
    if (arrives && matchMedia("(hover: hover)").matches) text.focus(); // or what is typed at once would go nowhere
    update();
  });
}

async function postFile(file) {
  const body = new FormData();
  body.set("file", file);
  const response = await fetch("rag/check/read", { method: "POST", body });
  const reply = await response.json().catch(() => null);
  if (!response.ok) throw new Error(reply?.error?.message ?? `The server answered ${response.status}.`);
  return reply;
}
