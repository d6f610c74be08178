// The list of conversations.

import { openDialog } from "./dialog.js";
import { debounced, newestOnly, onAction, patch, reporting } from "./dom.js";
import { announce, follow, listen, set, state } from "./state.js";

const PAGE = 50;

export function mount({ element, call }) {
  const list = element.querySelector(".rows");
  const search = element.querySelector("input");
  let limit = PAGE;

  const refresh = reporting(
    newestOnly(
      () => call("list_conversations", { search: search.value.trim(), limit }),
      ({ html }) => {
        patch(list, html);
        markOpen();
      },
    ),
  );

  function markOpen() {
    for (const link of list.querySelectorAll("a")) {
      const open = link.parentElement.dataset.key === state.conversation;
      link.ariaCurrent = open ? "page" : null;
      if (open) set({ title: link.textContent });
    }
  }

  const idOf = (control) => control.closest("li").dataset.key;
  const titleOf = (control) => control.closest("li").querySelector("a").textContent;
  onAction(element, {
    theme: () => dispatchEvent(new Event("switch-theme")),
    close: () => set({ sidebarOpen: false }),
    new: () => announce("open-conversation", null),
    open: (link) => announce("open-conversation", idOf(link)),
    more: () => {
      limit += PAGE;
      refresh();
    },
    rename: (button) =>
      openDialog({
        title: "Rename conversation",
        value: titleOf(button),
        button: "Rename",
        act: (title) => call("rename_conversation", { id: idOf(button), title }).then(refresh),
      }),
    delete: (button) =>
      openDialog({
        title: "Delete this conversation?",
        detail: `“${titleOf(button)}” will be gone for good. Your documents stay.`,
        button: "Delete",
        danger: true,
        act: async () => {
          await call("delete_conversation", { id: idOf(button) });
          announce("conversation-deleted", idOf(button));
          if (idOf(button) === state.conversation) announce("open-conversation", null);
          await refresh();
        },
      }),
  });

  search.addEventListener("input", debounced(refresh));
  addEventListener("focus", refresh);
  listen("conversations-changed", refresh);
  follow(["conversation"], markOpen);
  follow(["sidebarOpen"], () => state.sidebarOpen && element.querySelector("[data-action=close]").focus());
  refresh();
}
