// A drawn page in the source pane: turning, zoom, and bringing the highlight into view.

import { onAction } from "./dom.js";
import { say } from "./message.js";

const STEPS = [0.6, 0.8, 1, 1.25, 1.6, 2.2, 3]; // 1 fits the pane's width
const NARROW_PANE = 700; // pixels; in it, a page opens with its margins out of view if the quote allows
const READABLE_PAGE = 950; // pixels across; on a phone, a page opens as near to that as lets the quote's lines fit
const EDGE = 16; // pixels beside a quote
const PIXELS = { least: 1e6, most: 16e6 };
const USUAL_SHAPE = 1.35; // height by width

/** `view` holds source_passage.html, and is thrown away with it. */
export function showPlace(view) {
  const desk = view.querySelector(".desk");
  const text = view.querySelector(".passage");
  const toMark = () => centre(text, text.querySelectorAll("mark"));
  if (!desk) return toMark();

  const sheet = desk.querySelector(".sheet");
  const picture = sheet.querySelector("img");
  const highlights = sheet.querySelectorAll(".highlight");
  const field = view.querySelector(".turning input");
  const problem = view.querySelector(".page-problem");
  const control = (action) => view.querySelector(`[data-action=${action}]`) ?? {};
  const [home, last] = [Number(desk.dataset.page), Number(desk.dataset.pages)];
  let page = home;
  const opening = openingZoom(desk, highlights);
  const zooms = [...STEPS.filter((step) => Math.abs(step / opening - 1) > 0.1), opening].sort((a, b) => a - b);
  let zoom = zooms.indexOf(opening);
  sheet.style.width = `${100 * zooms[zoom]}%`;
  let shown = null;

  // One request at a time: quick turning skips pages instead of queueing them for the server's one worker.
  function draw() {
    if (field) field.value = page;
    control("back").ariaDisabled = page === 1;
    control("forward").ariaDisabled = page === last;
    control("out").ariaDisabled = zoom === 0;
    control("in").ariaDisabled = zoom === zooms.length - 1;
    control("home").hidden = page === home;
    if (desk.ariaBusy) return;
    const width = desk.clientWidth * zooms[zoom] * Math.max(devicePixelRatio, 1.5);
    const pixels = Math.round(Math.min(Math.max(width * width * USUAL_SHAPE, PIXELS.least), PIXELS.most));
    const address = `${desk.dataset.address}/${page}?${new URLSearchParams({ pixels, upright: true, version: desk.dataset.version })}`;
    const asked = { page, zoom };
    desk.ariaBusy = "true";
    load(address)
      .then(() => arrive(asked.page), fail)
      .then(() => {
        desk.ariaBusy = null;
        if (view.isConnected && (asked.page !== page || asked.zoom !== zoom)) draw();
      });
  }

  async function load(address) {
    const response = await fetch(address);
    if (!response.ok) throw new Error((await response.json()).error.message);
    const blob = URL.createObjectURL(await response.blob());
    picture.src = blob;
    await picture.decode().finally(() => URL.revokeObjectURL(blob));
  }

  function arrive(number) {
    picture.alt = `Page ${number}`;
    problem.hidden = true;
    sheet.hidden = false;
    for (const highlight of highlights) highlight.hidden = number !== home;
    if (number !== shown) centre(desk, number === home ? highlights : []);
    shown = number;
  }

  function fail(error) {
    say(problem.lastChild, error.message);
    problem.hidden = false;
    sheet.hidden = true;
  }

  function turnTo(number) {
    number = Math.min(Math.max(Math.round(number) || page, 1), last);
    if (field) field.value = number;
    if (number === page) return;
    page = number;
    draw();
  }

  function zoomBy(step) {
    if (!zooms[zoom + step]) return;
    const middle = (desk.scrollTop + desk.clientHeight / 2) / desk.scrollHeight;
    zoom += step;
    sheet.style.width = `${100 * zooms[zoom]}%`;
    if (shown === home && highlights.length) centre(desk, highlights);
    else desk.scrollTop = middle * desk.scrollHeight - desk.clientHeight / 2;
    draw();
  }

  onAction(view, {
    back: () => turnTo(page - 1),
    forward: () => turnTo(page + 1),
    home: () => {
      turnTo(home);
      desk.focus();
    },
    in: () => zoomBy(1),
    out: () => zoomBy(-1),
    view: (chosen) => {
      for (const button of chosen.parentElement.children) button.ariaPressed = button === chosen;
      for (const part of view.querySelectorAll("[data-shown]")) part.hidden = part.dataset.shown !== chosen.dataset.view;
      toMark();
      if (shown === home) centre(desk, highlights);
    },
  });
  field?.addEventListener("change", () => turnTo(field.valueAsNumber));
  draw();
}

function openingZoom(desk, highlights) {
  if (!highlights.length || desk.clientWidth >= NARROW_PANE) return 1;
  const margin = (side) => Math.min(...[...highlights].map(({ style }) => parseFloat(style[side]))) / 100;
  const width = desk.clientWidth - 2 * parseFloat(getComputedStyle(desk).paddingLeft);
  const fitting = (desk.clientWidth - 2 * EDGE - 2) / (width * (1 - margin("left") - margin("right")));
  const most = matchMedia("(max-width: 860px)").matches ? READABLE_PAGE / width : 1.25;
  return Math.max(Math.min(fitting, most), 1);
}

/** Scrolls `parts` to the middle, or their beginning into view if they don't all fit. */
function centre(scroller, parts) {
  scroller.scrollTo(scroller.matches(".desk") ? (scroller.scrollWidth - scroller.clientWidth) / 2 : 0, 0);
  if (!parts.length) return;
  const frame = scroller.getBoundingClientRect();
  const boxes = [...parts].map((part) => part.getBoundingClientRect());
  const shift = (from, to, room) => {
    const start = Math.min(...boxes.map((box) => box[from]));
    const size = Math.max(...boxes.map((box) => box[to])) - start;
    return start - frame[from] - Math.max((room - size) / 2, EDGE);
  };
  const inView = boxes.every(({ left, right }) => left >= frame.left + EDGE / 2 && right <= frame.left + scroller.clientWidth - EDGE / 2);
  scroller.scrollBy(inView ? 0 : shift("left", "right", scroller.clientWidth), shift("top", "bottom", scroller.clientHeight));
}
