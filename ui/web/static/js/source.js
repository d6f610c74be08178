// The pane that opens on a citation.

import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { follow, set, state } from "./state.js";

export function mount({ element, call }) {
  const pane = element.querySelector(".source");
  const body = pane.querySelector(".source-body");
  let opener = null;

  const show = reporting(
    newestOnly(
      (source) => call("show_source", { source }),
      ({ html }) => {
        patch(body, html);
        body.scrollTop = 0;
      },
    ),
  );

  function step(by) {
    const { sources, n } = state.source;
    const next = sources.at((sources.findIndex((source) => source.n === n) + by) % sources.length);
    set({ source: { ...state.source, n: next.n } });
  }

  onAction(pane, { close: () => set({ source: null }), previous: () => step(-1), next: () => step(1) });
  follow(["source"], () => {
    for (const shown of document.querySelectorAll("[data-n][aria-current]")) shown.ariaCurrent = null;
    if (!state.source) {
      body.replaceChildren();
      opener?.focus({ preventScroll: true });
      return;
    }
    const { sources, n } = state.source;
    opener = state.source.opener;
    for (const mark of opener.closest(".turn")?.querySelectorAll(`[data-n="${n}"]`) ?? []) mark.ariaCurrent = "true";
    pane.querySelector("h2").textContent = `Source ${n}`;
    for (const arrow of pane.querySelectorAll("[data-action=previous], [data-action=next]")) {
      arrow.hidden = sources.length < 2;
    }
    // The frame makes the pane visible in its own listener, which may come after this one.
    queueMicrotask(() => pane.contains(document.activeElement) || pane.focus());
    show(sources.find((source) => source.n === n));
  });
}
