// Shows a message, with its `commands` as code and the rest as text.

export function say(target, message) {
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  target.replaceChildren(...message.split(/`([^`]+)`/).map((part, place) => (place % 2 ? code(part) : part)));
}
