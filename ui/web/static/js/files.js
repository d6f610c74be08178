// Gets files from a drop or a picker, as {file, path}. A folder's hidden files (.git, .DS_Store) stay out.

import { announce } from "./state.js";

const isHidden = (name) => name.startsWith(".");

export async function droppedFiles(transfer) {
  // The browser empties the transfer at the first await, so take everything from it now.
  const items = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const found = [];
  for (const { entry, file } of items) {
    if (entry?.isDirectory) await walk(entry, found);
    else found.push({ file, path: file.name });
  }
  return found;
}

async function walk(folder, found) {
  const reader = folder.createReader();
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) {
    for (const entry of batch.filter(({ name }) => !isHidden(name))) {
      if (entry.isDirectory) await walk(entry, found);
      else {
        const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
        found.push({ file, path: entry.fullPath.slice(1) });
      }
    }
  }
}

export function pickFiles({ folder = false } = {}) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  input.webkitdirectory = folder;
  input.onchange = () => {
    const picked = [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
    announce("upload", picked.filter(({ path }) => !path.split("/").slice(1).some(isHidden)));
  };
  input.click();
}

export function download(title, ending, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = `${title.replace(/[\\/:*?"<>|]/g, "").slice(0, 80).replace(/[.\s]+$/, "").trim() || "Footnote"}.${ending}`;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** A page on plain HTTP has no `navigator.clipboard`, unless it is on localhost. */
export async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  removeEventListener("copy", fill);
  if (!copied) throw new Error("The browser did not allow copying.");
}
