// The open conversation's turns, and the answer that is being written.

import { newestOnly, patch, reporting } from "./dom.js";
import { announce, listen, set, state } from "./state.js";
import { toast } from "./toast.js";
import { handleTurnActions } from "./turn-actions.js";

const BUSY = "Wait for the answer that is being written, or stop it.";

export function mount({ element, call, stream }) {
  const scroller = element.querySelector(".transcript");
  const turns = element.querySelector(".turns");
  const earlier = element.querySelector(".earlier");
  const followEnd = scrollFollower(scroller, turns);
  let run = null; // {article, conversation, id, stopping, fixing}; it goes on while another conversation is on show

  function showTurns(articles) {
    // Those that stay are not put in again, which would lay all of them out anew.
    const kept = articles.findIndex((article, place) => article !== turns.children[place]);
    const same = kept < 0 ? articles.length : kept;
    for (const article of [...turns.children].slice(same)) article.remove();
    turns.append(...articles.slice(same));
    scroller.hidden = !articles.length;
    set({ empty: !articles.length });
    followEnd();
  }

  function offerEarlier(count) {
    const textContent = `Show earlier turns (${count.toLocaleString()})`;
    Object.assign(earlier, { value: count, hidden: !count, textContent });
  }

  async function showEarlier() {
    if (run?.article.isConnected) return toast(BUSY);
    const first = turns.firstElementChild;
    const opened = await call("open_conversation", { id: state.conversation, before: Number(earlier.value) });
    if (first !== turns.firstElementChild) return; // another click or another conversation came first
    const { top } = first.getBoundingClientRect();
    turns.prepend(...opened.turns.map((turn) => draw(newArticle(), turn)));
    offerEarlier(opened.earlier);
    scroller.scrollTop += first.getBoundingClientRect().top - top;
    if (earlier.hidden) scroller.focus({ preventScroll: true });
  }

  const load = newestOnly(
    async (id, withCollection) => {
      if (!id) return { id, turns: [] };
      const opened = await call("open_conversation", { id }).catch((error) => {
        toast(error.message, { problem: true });
        return { id: null, turns: [] };
      });
      return { id, withCollection, ...opened };
    },
    ({ id, title = "", collection, withCollection, turns: stored, earlier: unshown = 0 }) => {
      const articles = stored.map((turn) => draw(newArticle(), turn));
      if (id && run?.conversation === id) {
        const place = articles.findIndex(({ turn }) => turn.answer_id === run.fixing);
        if (place >= 0 || !run.fixing) articles.splice(place, 1, run.article);
      }
      offerEarlier(unshown);
      set({ conversation: id, title });
      if (withCollection && collection) announce("open-collection", collection);
      showTurns(articles);
    },
  );

  async function ask({ question, replaces = null, route = null }) {
    if (run) return toast(BUSY);
    const before = [...turns.children];
    const article = Object.assign(newArticle(question), { chosenRoute: route });
    const { collection, conversation, provider, model, mode, ticks } = state;
    const cut = before.findIndex(({ turn }) => replaces && turn.id === replaces);
    run = { article };
    set({ answering: true, ...(replaces && state.source?.report && { source: null }) });
    showTurns([...(cut < 0 ? before : before.slice(0, cut)), article]);

    const request = { question, collection, conversation_id: conversation, provider, model, mode, route, replaces };
    const { turn, error } = await stream({ request, ticks }, progress).catch((error) => ({ error: error.message }));
    if (turn) {
      draw(article, turn);
      element.querySelector(".announcer").textContent = error ?? turn.text;
    } else if (run.conversation) {
      article.querySelector(".status")?.remove();
      if (error) announce("not-asked", { error });
    } else {
      if (article.isConnected) showTurns(before);
      const unchanged = before[cut]?.turn.question === question;
      announce("not-asked", { question: unchanged ? "" : question, error });
    }
    article.ariaBusy = null;
    run = null;
    set({ answering: false });
    announce("conversations-changed");
    if (error) announce("answer-failed");
  }

  async function fix(article) {
    if (run) return toast(BUSY);
    const before = article.turn;
    const { conversation, provider, model, ticks } = state;
    run = { article, conversation, fixing: before.answer_id };
    set({ answering: true, source: null });
    const request = { conversation_id: conversation, answer_id: before.answer_id, provider, model };
    const { turn, error } = await stream({ request, ticks }, progress).catch((error) => ({ error: error.message }));
    draw(article, turn ?? before);
    if (error) toast(error, { problem: true });
    else element.querySelector(".announcer").textContent = article.turn.text;
    run = null;
    set({ answering: false });
  }

  function progress({ run: id, conversation, turn }) {
    if (run.stopping && !run.id) stop(id);
    run.id = id;
    if (conversation && !run.conversation) {
      run.conversation = conversation;
      if (run.article.isConnected) set({ conversation });
      announce("conversations-changed");
    }
    if (turn) draw(run.article, turn);
  }

  const stop = reporting((id) => call("stop_answer", { run: id }));
  listen("stop", () => {
    if (run?.id) stop(run.id);
    else if (run) run.stopping = true;
  });
  listen("ask", ask);
  listen("fix", fix);
  listen("turn-changed", (changed) => {
    const article = [...turns.children].find(({ turn }) => turn.answer_id === changed.answer_id);
    if (article) draw(article, changed);
  });
  listen("open-conversation", (id) => {
    set({ source: null, sidebarOpen: false, view: null });
    load(id, true);
  });
  listen("quotes-removed", () => {
    set({ source: null });
    load(state.conversation, false);
  });
  earlier.addEventListener("click", reporting(showEarlier));
  handleTurnActions(element, call);
  if (state.conversation) load(state.conversation, !new URLSearchParams(location.search).has("collection"));
}

/** With a question, it shows that at once, before the server has heard of it. */
function newArticle(question) {
  const article = Object.assign(document.createElement("article"), { className: "turn" });
  if (question) {
    patch(article, '<div class="question"><p dir="auto"></p></div>');
    article.querySelector("p").textContent = question;
    article.turn = { question, sources: [] };
    article.ariaBusy = "true";
  }
  return article;
}

function draw(article, turn) {
  if (turn.html !== article.turn?.html) patch(article, turn.html);
  article.turn = turn;
  return article;
}

/** Keeps the end in view as the content grows, until the reader scrolls up. The result starts it again. */
function scrollFollower(scroller, content) {
  let following = true;
  let top = 0;
  const toEnd = () => {
    scroller.scrollTop = scroller.scrollHeight;
    top = scroller.scrollTop;
  };
  scroller.addEventListener("scroll", () => {
    if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8) following = true;
    else if (scroller.scrollTop < top) following = false;
    top = scroller.scrollTop;
  });
  const observer = new ResizeObserver(() => following && toEnd());
  observer.observe(content);
  observer.observe(scroller);
  return () => {
    following = true;
    toEnd();
  };
}
