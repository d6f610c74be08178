// The conversation's title, and export.

import { onAction } from "./dom.js";
import { download } from "./files.js";
import { follow, set, state } from "./state.js";

export function mount({ element, call }) {
  follow(["title", "conversation"], () => {
    element.querySelector("h1").textContent = state.title || "New conversation";
    element.querySelector("[data-action=export]").hidden = !state.conversation;
    document.title = state.title ? `${state.title} · Footnote` : "Footnote";
  });
  onAction(element, {
    library: () => set({ sidebarOpen: true }),
    export: async () => download(state.title, "md", await call("export_conversation", { id: state.conversation })),
  });
}
