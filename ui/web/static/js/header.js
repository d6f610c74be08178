// The conversation's title, export, and the switch between the chat and Evaluate.

import { onAction } from "./dom.js";
import { download } from "./files.js";
import { follow, set, state } from "./state.js";

export function mount({ element, call }) {
  follow(["title", "conversation", "view"], () => {
    const evaluating = state.view === "evaluate";
    element.querySelector("h1").textContent = evaluating ? "Evaluate" : state.title || "New conversation";
    element.querySelector("[data-action=export]").hidden = !state.conversation || evaluating;
    for (const tab of element.querySelectorAll("[data-action=view]")) tab.ariaPressed = String(Boolean(tab.value) === evaluating);
    document.title = state.title ? `${state.title} · Footnote` : "Footnote";
  });
  onAction(element, {
    library: () => set({ sidebarOpen: true }),
    view: ({ value }) => set({ view: value || null, source: null }),
    export: async () => download(state.title, "md", await call("export_conversation", { id: state.conversation })),
  });
}
