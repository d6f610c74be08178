// What can be done with one turn. Its <article> holds the server's description of it as `.turn`.

import { handleCards } from "./cards.js";
import { openDialog } from "./dialog.js";
import { onAction, submitOnEnter } from "./dom.js";
import { copyText } from "./files.js";
import { openGrounds, showTips } from "./grounds.js";
import { openMenu } from "./menu.js";
import { explainMissingPictures } from "./pictures.js";
import { downloadResult, downloadWord } from "./results.js";
import { announce, set, state } from "./state.js";
import { toast } from "./toast.js";

const EDITOR = `
  <textarea class="field" rows="3" dir="auto" aria-label="Edit question" required></textarea>
  <div class="buttons">
    <button type="button" class="button">Cancel</button>
    <button type="submit" class="button primary">Ask again</button>
  </div>`;

/** `change` calls an action, which is refused if the conversation has changed elsewhere. */
export function handleTurnActions(element, change, call) {
  const turns = element.querySelector(".turns");
  const ways = element.querySelector(".ways");
  const articleOf = (control) => control.closest(".turn");
  // The menu has closed by the time its item acts, so its button stands in for the item.
  const moreOf = (control) => articleOf(control).querySelector("[data-action=more]");
  const stored = (control) => ({ conversation_id: state.conversation, answer_id: articleOf(control).turn.answer_id });
  const mark = (control, right, more = {}) => change("mark_answer", { ...stored(control), right, ...more });
  const correct = (control, value = "") =>
    openDialog({
      title: "What is the right answer?",
      detail: "With it, the question can be used under Evaluate. Leave it empty to only mark this answer as wrong.",
      value,
      optional: true,
      button: "Save",
      act: (correction) => mark(control, false, { correction }),
      other: { button: "Should decline", act: () => mark(control, false, { should_decline: true }) },
    });
  let rerouted = null; // the turn whose menu of ways is open
  showTips(turns);
  explainMissingPictures(turns);
  handleCards(turns);
  onAction(turns, {
    cite: openGrounds,
    more: (button) => openMenu(button.nextElementSibling, button),
    review: (button) => announce("review", articleOf(button)),
    fix: (button) => announce("fix", articleOf(button)),
    copy: (button) => copy(articleOf(button).turn),
    save: (button) =>
      openDialog({
        title: "Save as a document",
        detail: "It can be searched and cited. It is marked as a saved answer, so it never confirms a sentence.",
        value: articleOf(button).turn.question.slice(0, 100),
        button: "Save",
        act: async (title) => {
          toast(await call("save_answer", { ...stored(button), title }));
          announce("documents-changed");
        },
      }),
    regenerate: (button) => askAgain(articleOf(button), articleOf(button).chosen),
    widen: (button) => askAgain(articleOf(button), { ...articleOf(button).chosen, widen: true }),
    edit: (button) => edit(articleOf(button)),
    version: async (button) => {
      const place = [...turns.children].indexOf(articleOf(button));
      await change("choose_version", { conversation_id: state.conversation, version: button.value });
      set({ source: null });
      const arrows = [...(turns.children[place]?.querySelectorAll(".versions button:enabled") ?? [])];
      (arrows.find(({ title }) => title === button.title) ?? arrows[0])?.focus();
    },
    why: (button) => {
      const report = { title: "Why this answer?", action: "explain_answer", values: stored(button) };
      set({ source: { report, opener: moreOf(button) } });
    },
    right: (button) => mark(button, button.ariaPressed === "true" ? null : true),
    wrong: (button) => (button.ariaPressed === "true" ? mark(button, null) : correct(button)),
    recorrect: (button) => correct(button, button.value),
    expect: (button) =>
      openDialog({
        title: "What should an evaluation expect?",
        detail: "A short answer, with only what matters, is scored best. Leave it empty to expect this whole answer.",
        value: button.value,
        optional: true,
        button: "Save",
        act: (expected) => mark(button, true, { expected }),
      }),
    download: (button) => downloadResult(articleOf(button).turn.question, button.value, stored(button)),
    word: (button) => downloadWord(articleOf(button).turn.question, stored(button)),
    grid: (button) => announce("open-as-grid", stored(button)),
    ways: (button) => {
      rerouted = articleOf(button);
      ways.querySelector("[value=rework]").hidden = !rerouted.previousElementSibling;
      openMenu(ways, moreOf(button), button.value);
    },
  });
  onAction(ways, { route: ({ value }) => askAgain(rerouted, { ...rerouted.chosen, route: value }) });
}

async function copy({ copied }) {
  await copyText(copied);
  toast("Copied");
}

export function askAgain({ turn }, changes) {
  announce("ask", { question: turn.question, replaces: turn.id, ...changes });
}

export function edit(article, question = article.turn.question) {
  const form = Object.assign(document.createElement("form"), { className: "editor", innerHTML: EDITOR });
  const text = form.querySelector("textarea");
  const close = () => {
    form.remove();
    article.querySelector("[data-action=edit]")?.focus();
  };
  text.value = question;
  submitOnEnter(text);
  form.querySelector("[type=button]").onclick = close;
  form.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    close();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!text.value.trim()) return;
    if (!state.answering) close();
    askAgain(article, { question: text.value.trim() });
  };
  article.prepend(form);
  text.focus();
}
