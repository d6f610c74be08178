// Opens a popover beside its button, on the side that has room, with the current choices marked.

const MARGIN = 8;
let last = null; // {menu, opener}

// A phone is turned, or its keyboard goes away.
addEventListener("resize", () => last?.menu.matches(":popover-open") && place(last));

export function openMenu(menu, opener, ...current) {
  const items = [...menu.querySelectorAll("button:not([hidden]):enabled")];
  if (current.length) for (const item of items) item.ariaPressed = String(current.includes(item.value));
  menu.onclick = ({ target }) => target.closest("button") && menu.hidePopover();
  menu.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const shown = items.filter((item) => item.offsetParent);
    shown.at((shown.indexOf(document.activeElement) + step) % shown.length).focus();
  };
  menu.showPopover();
  place((last = { menu, opener }));
  (items.find(({ value }) => current.includes(value)) ?? items[0]).focus();
}

function place({ menu, opener }) {
  const { top, bottom, left, right } = opener.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const y = bottom + height + MARGIN < innerHeight ? bottom + 4 : top - height - 4;
  const x = left < innerWidth / 2 ? left : right - width;
  Object.assign(menu.style, { top: `${Math.max(MARGIN, y)}px`, left: `${Math.max(MARGIN, Math.min(x, innerWidth - width - MARGIN))}px` });
}
