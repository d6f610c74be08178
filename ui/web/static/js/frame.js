// What belongs to the whole page: which panes are open, Escape, and dropping files anywhere.

import { reporting } from "./dom.js";
import { droppedFiles } from "./files.js";
import { announce, follow, listen, set, state } from "./state.js";

export function mount({ element }) {
  const page = element.closest("#footnote");
  follow(["source", "sidebarOpen", "view"], () => {
    page.toggleAttribute("data-source-open", Boolean(state.source));
    page.toggleAttribute("data-sidebar-open", state.sidebarOpen);
    page.toggleAttribute("data-chat-hidden", ["check", "review", "evaluate"].includes(state.view));
  });
  element.querySelector(".scrim").onclick = () => set({ sidebarOpen: false, source: null });
  listen("travelled", () => page.querySelectorAll("dialog[open]").forEach((dialog) => dialog.close()));

  addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || event.defaultPrevented) return;
    if (page.querySelector("dialog[open], :popover-open")) return;
    if (state.sidebarOpen) set({ sidebarOpen: false });
    else if (state.source) set({ source: null });
    else if (state.view === "check") announce("stop-check");
    else if (!state.view) announce("stop");
  });

  const veil = element.querySelector(".drop-veil");
  let depth = 0; // each child entered fires its own dragenter and dragleave
  const onDrag = (name, handler) =>
    addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      handler(event);
      veil.hidden = depth === 0;
    });
  // A draft that is dropped on the Check view must not end up in the library.
  const isToCheck = ({ target }) => state.view === "check" && !target.closest?.("#sidebar");
  const take = reporting(async (event) => announce(isToCheck(event) ? "check-files" : "upload", await droppedFiles(event.dataTransfer)));
  onDrag("dragenter", (event) => {
    depth++;
    const words = isToCheck(event) ? ["Drop a file", "to check it"] : ["Drop files or folders", `into ${state.collection}`];
    [veil.querySelector("strong").textContent, veil.querySelector(".drop-target").textContent] = words;
  });
  onDrag("dragleave", () => (depth = Math.max(0, depth - 1)));
  onDrag("dragover", (event) => (event.dataTransfer.dropEffect = "copy"));
  onDrag("drop", (event) => {
    depth = 0;
    take(event);
  });
}
