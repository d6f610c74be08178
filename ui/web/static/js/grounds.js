// What a citation, a source's chip or a verdict's mark points to, and the tip that quotes it.

import { set } from "./state.js";

const TIP_AFTER_MILLISECONDS = 150;
const TIPPED = ".citation, .verdict, .cited button";

/** `n` is undefined for a mark that has no evidence. */
function groundsOf(button) {
  const { turn } = button.closest(".turn, .checked");
  const { sources, nearest, sentences } = button.closest(".previous") ? turn.previous : turn;
  const own = sentences[button.dataset.sentence];
  const isMark = button.matches(".verdict, .doubt");
  const n = isMark ? (own.evidence[0]?.n ?? own.citations[0]) : Number(button.dataset.n);
  const doubt = isMark && own.label ? `${own.label}. ${own.reason ?? ""}`.trim() : null;
  const listed = [sources, nearest].find((list) => list.some((source) => source.n === n));
  // The sentence's own evidence, and in the answer's other sources that of the sentences which cite them.
  const evidence = (source) => {
    const of = (sentence) => sentence.evidence.filter((found) => found.n === source.n);
    if (own && of(own).length) return of(own);
    if (own?.citations.includes(source.n)) return [];
    const quoted = sentences.filter(({ citations }) => citations.includes(source.n)).flatMap(of);
    const operands = sources.flatMap(({ calculation }) => calculation?.operands ?? []);
    return quoted.length ? quoted : operands.filter((operand) => operand.n === source.n);
  };
  const isOwn = (source) => own.citations.includes(source.n) || own.evidence.some((found) => found.n === source.n);
  const working = (source) => (own && isOwn(source) ? own.working.filter((line) => !doubt?.includes(line)) : []);
  const all = [...sources, ...nearest];
  return { sources: isMark ? all.filter(isOwn) : listed, all, n: listed && n, evidence, doubt, working, isMark };
}

/** Opens the evidence, or says why there is none. */
export function openGrounds(button) {
  const grounds = groundsOf(button);
  if (grounds.n === undefined) showTip(button);
  else set({ source: { ...grounds, opener: button } });
}

function showTip(button) {
  const tip = document.querySelector("#footnote .tip");
  const { sources, n, evidence, doubt, working } = groundsOf(button);
  const source = sources?.find((source) => source.n === n);
  const line = (tag, textContent) => Object.assign(document.createElement(tag), { textContent, dir: "auto" });
  tip.replaceChildren(...(doubt ? [line("strong", doubt)] : []));
  if (source) {
    const quote = [...new Set(evidence(source).map(({ text }) => text))].join(" … ") || source.text;
    const where = source.calculation?.formula ?? source.place;
    tip.append(line("blockquote", quote), line("small", `${doubt ? "Nearest evidence: " : ""}${where}`));
    tip.append(...working(source).map((text) => line("small", `Working: ${text}`)));
    if (source.link) tip.append(line("small", `Brought along: ${source.link}`));
  }
  tip.hidden = false;
  button.setAttribute("aria-describedby", tip.id);
  const { left, top, bottom } = button.getBoundingClientRect();
  const above = top - tip.offsetHeight - 8;
  tip.style.left = `${Math.max(8, Math.min(left - 24, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${bottom + tip.offsetHeight + 16 < innerHeight || above < 8 ? bottom + 8 : above}px`;
}

export function showTips(turns) {
  let timer;
  const hide = () => {
    clearTimeout(timer);
    turns.querySelector("[aria-describedby=tip]")?.removeAttribute("aria-describedby");
    document.querySelector("#footnote .tip")?.toggleAttribute("hidden", true);
  };
  turns.addEventListener("pointerover", ({ target, pointerType }) => {
    const button = target.closest(TIPPED);
    if (!button || pointerType === "touch") return;
    hide();
    timer = setTimeout(() => button.isConnected && showTip(button), TIP_AFTER_MILLISECONDS);
  });
  turns.addEventListener("focusin", ({ target }) => {
    // Focus may scroll the button into view, and scrolling hides a tip.
    if (target.matches(`:is(${TIPPED}):focus-visible`)) timer = setTimeout(() => target.isConnected && showTip(target), TIP_AFTER_MILLISECONDS);
  });
  turns.addEventListener("pointerout", ({ target }) => target.closest(TIPPED) && hide());
  turns.addEventListener("focusout", hide);
  turns.parentElement.addEventListener("scroll", () => document.querySelector("#footnote .tip:not([hidden])") && hide());
  addEventListener("click", hide, true);
  addEventListener("keydown", ({ key }) => key === "Escape" && hide());
}
