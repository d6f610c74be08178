// The pane that opens on a citation, on a grid's cell, on a document in the list, or on how an answer came about.

import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { showPlace } from "./pages.js";
import { explainMissingPictures } from "./pictures.js";
import { showRecording, stopPlaying } from "./player.js";
import { follow, set, state } from "./state.js";

const POLL_MILLISECONDS = 1500; // while the document on show is still being read

export function mount({ element, call }) {
  const pane = element.querySelector(".source");
  const body = pane.querySelector(".source-body");
  const slot = pane.querySelector(".source-card");
  let last = null; // the source that was on show
  let view = null;
  let timer;
  explainMissingPictures(pane);

  const load = reporting(
    newestOnly(
      async (action, values) => ({ wanted: state.source, ...(await call(action, values).finally(() => (body.ariaBusy = null))) }),
      ({ wanted, html, working }) => {
        if (wanted !== state.source) return;
        patch(view, html);
        if (wanted.report || view.querySelector(".calculation")) return;
        const isSpoken = showRecording(view);
        if (!wanted.document) return isSpoken || showPlace(view);
        const select = view.querySelector(".passage-pages select");
        if (select) select.value = select.querySelector("[selected]").value;
        if (working) timer = setTimeout(showDocument, POLL_MILLISECONDS);
      },
    ),
  );
  const showDocument = () => load("show_document", { id: state.source.document, first: state.source.first ?? 0 });

  const shown = () => (state.source.all ?? state.source.sources).find(({ n }) => n === state.source.n);

  function showSource() {
    const { evidence, doubt, working, operand, back } = state.source;
    const quotes = (operand ? [operand] : evidence(shown())).map(({ start, end }) => [start, end]);
    load("show_source", { source: shown(), doubt, quotes, working: working(shown()), is_operand: Boolean(back) });
  }

  function showOperand(button) {
    const operand = shown().calculation.operands[button.value];
    set({ source: { ...state.source, n: operand.n, operand, doubt: null, back: state.source } });
  }

  function step(by) {
    const { sources, n } = state.source;
    const next = sources.at((sources.findIndex((source) => source.n === n) + by) % sources.length);
    set({ source: { ...state.source, n: next.n, operand: null, back: null } });
  }

  const turnTo = (first) => set({ source: { ...state.source, first: Number(first) } });
  onAction(pane, {
    close: () => set({ source: null }),
    previous: () => step(-1),
    next: () => step(1),
    operand: showOperand,
    calculation: () => set({ source: state.source.back }),
    document: (button) => set({ source: { document: button.dataset.id, opener: last.opener } }),
    passages: (button) => turnTo(button.dataset.first),
  });
  pane.addEventListener("change", ({ target }) => target.matches(".passage-pages select") && turnTo(target.value));

  follow(["source"], () => {
    clearTimeout(timer);
    for (const shown of document.querySelectorAll("[data-action=cite][aria-current]")) shown.ariaCurrent = null;
    if (state.source?.first === undefined) {
      stopPlaying(view);
      view = Object.assign(document.createElement("div"), { className: "source-view" });
      body.replaceChildren(view);
      body.ariaBusy = "true";
    }
    const card = state.source?.card;
    if (card !== slot.firstChild) slot.replaceChildren(...(card ? [card] : []));
    if (!state.source) return last?.opener.focus({ preventScroll: true });
    const { sources = [], n, doubt, isMark, document: whole, report, title } = (last = state.source);
    const { opener } = state.source;
    const current = opener.closest(".turn")?.querySelectorAll(`:is(.cited, .nearest) [data-n="${n}"]`) ?? [];
    for (const mark of [...current, ...(isMark || opener.dataset.n === String(n) ? [opener] : [])]) mark.ariaCurrent = "true";
    const near = doubt ? "Nearest evidence" : isMark ? "Evidence" : opener.closest(".nearest") && "Passage, not an answer";
    pane.querySelector("h2").textContent = title ?? (report ? report.title : whole ? "As it was read" : near || `Source ${n}`);
    for (const arrow of pane.querySelectorAll("[data-action=previous], [data-action=next]")) {
      arrow.hidden = sources.length < 2;
    }
    if (card) {
      // The focus stays in the grid. Its sources come after the card, and there may be none.
      for (const chip of card.querySelectorAll("[data-action=source]")) chip.ariaPressed = String(chip.value === String(n));
      if (state.source.sources) sources.length ? showSource() : (body.ariaBusy = null);
      return;
    }
    // The frame makes the pane visible in its own listener, which may come after this one.
    queueMicrotask(() => pane.contains(document.activeElement) || pane.focus());
    if (report) load(report.action, report.values);
    else if (whole) showDocument();
    else showSource();
  });
}
