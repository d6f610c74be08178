// One cell in the source pane, above its page: what it rests on, and the editor that corrects it.

import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { hasResult, STATUSES } from "./grid-rows.js";
import { say } from "./message.js";
import { set, state } from "./state.js";
import { toast } from "./toast.js";

const SETTLE_MILLISECONDS = 120; // a held arrow key must not ask for every page on its way
const HINTS = { date: "Such as 2027-04-30 or 30 April 2027", number: "Such as 30 days or 4.5%", money: "Such as $1,200 or EUR 3 million" };

export const covered = () => matchMedia("(max-width: 1140px)").matches; // the pane lies over the grid

/** `current()` gives {key, ids, row, column, cell, writable} for the table's place, or null if that is no cell. */
export function mountCell(card, { call, table, current, correct }) {
  const [facts, tools, form] = card.children;
  const failure = form.querySelector("[role=alert]");
  const drafts = new Map(); // half-typed corrections, by cell
  let shown = null; // what `current()` last gave
  let cited = null; // the sources on show, as text
  let field = null;
  let timer;

  const isOpen = () => state.source?.card === card;
  const base = () => ({ card, title: shown.column.name, opener: table.element() });

  const load = reporting(
    newestOnly(
      async ({ key, ids: { grid_id, document_id }, column, row }) => ({ key, ...(await call("show_cell", { grid_id, document_id, column, title: row.name, stale: row.stale })) }),
      ({ key, html, sources, quote }) => {
        if (!isOpen() || key !== shown.key) return;
        patch(facts, html);
        facts.ariaBusy = null;
        const now = JSON.stringify([key, sources, quote]);
        if (now !== cited) set({ source: { ...base(), sources, n: 1, evidence: ({ n }) => (n === 1 && quote ? [quote] : []), working: () => [] } });
        cited = now;
      },
    ),
  );

  function drawTools() {
    const { cell, writable } = shown;
    const button = (action) => tools.querySelector(`[data-action=${action}]`);
    for (const action of ["review", "edit"]) button(action).hidden = !writable;
    button("review").ariaPressed = String(Boolean(cell.reviewed));
    button("review").disabled = !hasResult(cell);
    button("undo").hidden = !writable || !cell.corrected;
    button("retry").hidden = !writable || !STATUSES.failed(cell);
    if (tools.contains(document.activeElement) && document.activeElement.hidden) button("edit").focus();
  }

  function open() {
    const [before, wasOpen] = [shown, isOpen()];
    shown = current();
    drawTools();
    if (wasOpen && before.key === shown.key) return;
    const hadFocus = card.contains(document.activeElement);
    clearTimeout(timer);
    timer = setTimeout(load, wasOpen ? SETTLE_MILLISECONDS : 0, shown);
    // The value is known here, so the last cell's is never seen under this one's name.
    facts.replaceChildren(Object.assign(document.createElement("p"), { className: "cell-value", dir: "auto", textContent: shown.cell.text }));
    facts.ariaBusy = "true";
    cited = null;
    showEditor(drafts.has(shown.key));
    set({ source: base() });
    if (covered() && !(hadFocus && card.contains(document.activeElement))) card.closest(".source").focus();
  }

  /** After a move or a live change. It leaves the editor and the focus alone. */
  function follow({ unasked } = {}) {
    if (!isOpen()) return;
    const now = current();
    if (!now || (unasked && now.key !== shown.key)) return close();
    if (now.key !== shown.key) return open();
    state.source.opener = table.element();
    if (now.cell === shown.cell && now.row.stale === shown.row.stale) return;
    shown = now;
    drawTools();
    load(shown);
  }

  /** The pane gives the focus back to its opener, which must be where the reader is now. */
  function close() {
    if (!isOpen()) return;
    const focused = document.activeElement;
    set({ source: null });
    if (focused.isConnected && !focused.closest("#source")) focused.focus({ preventScroll: true });
  }

  function showEditor(editing) {
    [form.hidden, tools.hidden, failure.hidden] = [!editing, editing, true];
    if (!editing) return;
    const { column, cell, key } = shown;
    const choices = { yes_no: [["Yes", "yes"], ["No", "no"]], choice: column.choices.map((choice) => [choice, choice]) }[column.type];
    const [select, input] = form.querySelectorAll("select, input");
    const value = drafts.get(key) ?? cell.value ?? "";
    field = choices ? select : input;
    [select.hidden, input.hidden] = [!choices, Boolean(choices)];
    select.replaceChildren(...[...(choices ?? []), ["No value", ""]].map((choice) => new Option(...choice)));
    input.placeholder = HINTS[column.type] ?? "";
    field.value = value;
  }

  function edit() {
    open();
    if (form.hidden) showEditor(true);
    field.focus();
    field.select?.();
  }

  function leaveEditor() {
    drafts.delete(shown.key);
    showEditor(false);
    (covered() ? tools.querySelector("[data-action=edit]") : table.element()).focus({ preventScroll: true });
  }

  form.addEventListener("input", () => drafts.set(shown.key, field.value));
  form.addEventListener("keydown", (event) => {
    if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && event.target.matches("select")))) return;
    event.preventDefault();
    if (event.key === "Escape") leaveEditor();
    else form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [{ key, ids, cell }, value] = [shown, field.value.trim()];
    leaveEditor(); // at once, so that the next keys go to the grid
    if (hasResult(cell) && !cell.corrected && value === (cell.value ?? "")) return;
    try {
      await correct(ids, value || null);
    } catch (error) {
      drafts.set(key, value);
      if (!isOpen() || key !== shown.key) return toast(`The correction was not saved. ${error.message}`, { problem: true });
      edit();
      failure.hidden = false;
      say(failure, error.message);
    }
  });
  onAction(card, {
    edit,
    cancel: leaveEditor,
    source: ({ value }) => set({ source: { ...state.source, n: Number(value) } }),
  });

  return { open, follow, close, edit, isOpen };
}
