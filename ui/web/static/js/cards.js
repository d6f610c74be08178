// Flips an answer's study cards, and runs the quiz on them. The state is in the attributes of deck.html.

import { onAction, reporting } from "./dom.js";
import { download } from "./files.js";
import { set, state } from "./state.js";

const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

const all = (deck) => [...deck.querySelectorAll(".card")];
const inRound = (deck) => all(deck).filter((card) => !("resting" in card.dataset));
const shown = (deck) => deck.querySelector(".card:not([hidden])");
const contentOf = (card) => card.closest(".turn").turn.sentences[card.dataset.sentence].card;

export function handleCards(turns) {
  const inDeck = (handler) => (control) => handler(control.closest(".deck"), control);
  onAction(turns, {
    study: inDeck((deck, { value }) => start(deck, value, all(deck))),
    missed: inDeck((deck) => start(deck, "quiz", inRound(deck).filter((card) => card.dataset.result === "wrong"))),
    step: inDeck((deck, { value }) => step(deck, Number(value))),
    flip: inDeck((deck, button) => turn(shown(deck), button.ariaPressed !== "true")),
    choose: inDeck((deck, button) => answer(shown(deck), button.value, button)),
    overrule: inDeck((deck) => settle(shown(deck), true)),
    anki: downloadCards,
  });
  turns.addEventListener("submit", (event) => {
    const card = event.target.closest(".card");
    if (!card) return;
    event.preventDefault();
    reporting(answer)(card, card.querySelector("input").value);
  });
  turns.addEventListener("keydown", (event) => {
    const deck = event.target.closest(".deck[data-mode=cards]");
    if (!deck || !ARROWS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    step(deck, ARROWS[event.key]);
  });
}

function start(deck, mode, cards) {
  deck.dataset.mode = mode;
  for (const button of deck.querySelectorAll(".switch button")) button.ariaPressed = button.value === mode;
  for (const card of all(deck)) {
    card.toggleAttribute("data-resting", !cards.includes(card));
    delete card.dataset.result;
  }
  show(deck, cards[0]);
}

function step(deck, by) {
  const cards = inRound(deck);
  const place = cards.indexOf(shown(deck)) + by;
  show(deck, deck.dataset.mode === "quiz" ? cards[place] : cards.at(place % cards.length));
}

/** Without a card, the score. */
function show(deck, card) {
  if (deck.contains(state.source?.opener ?? null)) set({ source: null }); // it may have the next answer
  const cards = inRound(deck);
  const score = deck.querySelector(".score");
  for (const each of all(deck)) each.hidden = each !== card;
  score.hidden = Boolean(card);
  deck.querySelector(".deck-place").textContent = card ? `${cards.indexOf(card) + 1} of ${cards.length}` : "";
  if (!card) {
    const right = cards.filter(({ dataset }) => dataset.result === "right").length;
    score.querySelector("p").textContent = `${right} of ${cards.length} right`;
    score.querySelector("[data-action=missed]").hidden = right === cards.length;
    return score.focus();
  }
  turn(card, false);
  card.querySelector("form")?.reset();
  card.querySelector(".marked").textContent = "";
  for (const control of card.querySelectorAll(".reply > *")) {
    control.disabled = false;
    delete control.dataset.result;
  }
  card.querySelector(deck.dataset.mode === "quiz" ? ".reply > *" : ".flip").focus();
}

function turn(card, isTurned) {
  card.toggleAttribute("data-turned", isTurned);
  card.querySelector(".flip").ariaPressed = isTurned;
}

async function answer(card, given, chosen) {
  const body = JSON.stringify({ card: contentOf(card), given });
  const { right } = await (await request("rag/cards/mark", { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
  if (card.hidden || card.dataset.result) return;
  if (chosen) chosen.dataset.result = "wrong";
  for (const control of card.querySelectorAll(".reply > *")) {
    control.disabled = true;
    if (chosen && control.value === contentOf(card).back) control.dataset.result = "right";
  }
  settle(card, right);
}

function settle(card, right) {
  card.dataset.result = right ? "right" : "wrong";
  card.querySelector(".marked").textContent = right ? "Right" : "Not right";
  turn(card, true);
  card.querySelector(".onward").focus();
}

async function downloadCards(button) {
  const { turn } = button.closest(".turn");
  const reply = await request(`rag/conversations/${state.conversation}/messages/${turn.answer_id}/cards`);
  download(`${turn.sources[0].document.split("/").at(-1)} cards`, "txt", await reply.blob());
}

async function request(address, options) {
  const reply = await fetch(address, options);
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return reply;
}
