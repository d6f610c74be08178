// What can be done with one turn. Its <article> holds the server's description of it as `.turn`.

import { openDialog } from "./dialog.js";
import { onAction, submitOnEnter } from "./dom.js";
import { groundsOf, showTip, showTips } from "./grounds.js";
import { announce, set } from "./state.js";
import { toast } from "./toast.js";

const EDITOR = `
  <textarea class="field" rows="3" dir="auto" aria-label="Edit question" required></textarea>
  <div class="buttons">
    <button type="button" class="button">Cancel</button>
    <button type="submit" class="button primary">Ask again</button>
  </div>`;

export function handleTurnActions(turns) {
  const articleOf = (control) => control.closest(".turn");
  showTips(turns);
  onAction(turns, {
    cite: (button) => {
      const grounds = groundsOf(button);
      if (grounds.n === undefined) showTip(button);
      else set({ source: { ...grounds, opener: button } });
    },
    review: (button) => announce("review", articleOf(button)),
    fix: (button) => announce("fix", articleOf(button)),
    copy: (button) => copy(articleOf(button).turn),
    regenerate: (button) => askAgain(articleOf(button), articleOf(button).turn.question),
    edit: (button) => edit(articleOf(button), button),
  });
}

async function copy({ text, sources }) {
  const notes = sources.map(({ n, place }) => `[${n}] ${place}`).join("\n");
  await navigator.clipboard.writeText(`${text}\n\n${notes}`.trim());
  toast("Copied");
}

function askAgain(article, question, beforeAsking = () => {}) {
  const act = () => {
    beforeAsking();
    announce("ask", { question, replaces: article.turn.id });
  };
  if (!article.nextElementSibling) return act();
  const detail = "This answer and everything after it will be replaced.";
  openDialog({ title: "Ask again from here?", detail, button: "Replace", danger: true, act });
}

function edit(article, opener) {
  const form = Object.assign(document.createElement("form"), { className: "editor", innerHTML: EDITOR });
  const text = form.querySelector("textarea");
  const close = () => {
    form.remove();
    opener.focus();
  };
  text.value = article.turn.question;
  submitOnEnter(text);
  form.querySelector("[type=button]").onclick = close;
  form.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    close();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (text.value.trim()) askAgain(article, text.value.trim(), close);
  };
  article.prepend(form);
  text.focus();
}
