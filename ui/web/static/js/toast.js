// A short message that goes away by itself, or on a click.

import { say } from "./message.js";

export function toast(message, { problem = false } = {}) {
  const shelf = document.querySelector("#footnote .toasts");
  if ([...shelf.children].some((shown) => shown.message === message)) return;
  const note = document.createElement("p");
  note.message = message;
  say(note, message);
  note.classList.toggle("problem", problem);
  note.onclick = () => note.remove();
  shelf.append(note);
  setTimeout(() => note.remove(), problem ? 10000 : 3000);
}
