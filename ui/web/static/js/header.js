// The conversation's title, and export.

import { onAction } from "./dom.js";
import { follow, set, state } from "./state.js";

export function mount({ element, call }) {
  follow(["title", "conversation"], () => {
    element.querySelector("h1").textContent = state.title || "New conversation";
    element.querySelector("[data-action=export]").hidden = !state.conversation;
    document.title = state.title ? `${state.title} · Footnote` : "Footnote";
  });
  onAction(element, {
    library: () => set({ sidebarOpen: true }),
    export: async () => {
      const markdown = await call("export_conversation", { id: state.conversation });
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([markdown], { type: "text/markdown" }));
      link.download = `${state.title.replace(/[\\/:*?"<>|]/g, "").slice(0, 80).trim() || "Conversation"}.md`;
      link.click();
      URL.revokeObjectURL(link.href);
    },
  });
}
