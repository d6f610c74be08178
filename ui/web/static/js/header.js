// The conversation's title, export, and the switch between the chat, Check, Review and Evaluate.

import { onAction } from "./dom.js";
import { download } from "./files.js";
import { openMenu } from "./menu.js";
import { downloadWord } from "./results.js";
import { follow, navigate, set, state } from "./state.js";

const VIEWS = new Map([["check", "Check"], ["review", "Review"], ["evaluate", "Evaluate"]]);

export function mount({ element, call }) {
  follow(["title", "conversation", "view"], () => {
    const other = VIEWS.get(state.view);
    element.querySelector("h1").textContent = other ?? (state.title || "New conversation");
    element.querySelector("[data-action=exports]").hidden = !state.conversation || Boolean(other);
    for (const tab of element.querySelectorAll("[data-action=view]")) tab.ariaPressed = String(tab.value === (other ? state.view : ""));
    document.title = state.title ? `${state.title} · Footnote` : "Footnote";
  });
  onAction(element, {
    library: () => set({ sidebarOpen: true }),
    view: ({ value }) => navigate({ view: value || null, source: null }),
    exports: (button) => openMenu(button.nextElementSibling, button),
    word: () => downloadWord(state.title, { conversation_id: state.conversation }),
    export: async () => download(state.title, "md", await call("export_conversation", { id: state.conversation })),
  });
}
