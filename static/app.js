// @ts-check
// Keeps a page that the server rendered up to date. Every page works without it.

/**
 * One message from a page's socket.
 * @typedef {object} Update
 * @property {string[]} [fragments] HTML, each to replace the element that has its id
 * @property {string} [rows] log rows that follow the last update's
 * @property {number} [seq] the log entry that this update is current to
 * @property {string} [title]
 */

const ACCESS_ENDED = 4401;
// The server sends something at least every 15 seconds.
const SILENCE_MS = 40_000;

const formats = {
  clock: new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" }),
  date: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" }),
};

/** Rewrites the server's UTC times in the reader's zone. @param {ParentNode} root */
function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    const format = time.dataset.format;
    if (format === "clock" || format === "date") time.textContent = formats[format].format(new Date(time.dateTime));
  }
}

// When the newest run that this browser has been shown closed, by the server's clock.
const lastLook = Number(localStorage.getItem("looked"));

/** Marks the runs that have closed since the reader last looked. @param {ParentNode} root */
function markNew(root) {
  for (const mark of root.querySelectorAll("[data-closed]")) {
    mark.toggleAttribute("hidden", Number(mark.getAttribute("data-closed")) <= lastLook);
  }
}

/** A page left open in a tab behind others has not been looked at, nor has a filtered one been seen whole. */
function noteLook() {
  if (document.hidden || location.search) return;
  const closed = [...document.querySelectorAll("[data-closed]")].map((mark) => Number(mark.getAttribute("data-closed")));
  localStorage.setItem("looked", String(Math.max(Number(localStorage.getItem("looked")), ...closed)));
}

/** @param {string} html */
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  localise(template.content);
  markNew(template.content);
  return template.content;
}

/** @param {Node} node */
const keyOf = (node) => node.nodeName + "#" + (node instanceof Element ? (node.getAttribute("id") ?? "") : "");

/**
 * Edits a node until it matches another. Nodes stay in place, so focus, scrolling,
 * typed text and whatever the reader opened all survive.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old instanceof HTMLTextAreaElement || old.isEqualNode(fresh)) return;
  if (old instanceof HTMLDetailsElement) fresh.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of old.childNodes) {
    const same = spare.get(keyOf(child));
    if (same) same.push(child);
    else spare.set(keyOf(child), [child]);
  }
  const pairs = [...fresh.childNodes].map((child) => ({ child, match: spare.get(keyOf(child))?.shift() }));
  for (const child of [...spare.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const { child, match } of pairs) {
    if (match && match === next) next = match.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) morph(match, child);
  }
}

/** Adds log rows, and drops the oldest beyond the page's limit. @param {string} html */
function append(html) {
  const log = document.getElementById("log-rows");
  const earlier = document.getElementById("log-earlier");
  if (!log || !(earlier instanceof HTMLAnchorElement)) return;
  log.append(parse(html));
  while (log.childElementCount > Number(log.dataset.limit)) log.firstElementChild?.remove();
  if (log.childElementCount < Number(log.dataset.limit)) return;
  const url = new URL(earlier.href);
  url.searchParams.set("before", log.firstElementChild?.getAttribute("data-seq") ?? "");
  earlier.href = url.href;
  earlier.hidden = false;
}

let sending = false;
addEventListener("submit", () => (sending = true));

/** Shows a note whose form has gone, because someone else answered first. @param {string} note */
function rescue(note) {
  document.getElementById("unsent-note")?.replaceChildren(note);
  document.getElementById("unsent")?.removeAttribute("hidden");
}

/** @param {Update} update */
function apply(update) {
  const notes = [...document.querySelectorAll("textarea")];
  for (const html of update.fragments ?? []) {
    const fresh = parse(html).firstElementChild;
    const old = fresh && document.getElementById(fresh.id);
    if (fresh && old) morph(old, fresh);
  }
  for (const note of notes) if (note.value && !note.isConnected && !sending) rescue(note.value);
  if (update.rows) append(update.rows);
  if (update.title) document.title = update.title;
  noteLook();
}

/** Follows the page's socket, and after a loss asks for what came after the last update. @param {string} path */
function follow(path) {
  const page = document.body.dataset;
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  let failures = 0;

  /** @param {"on" | "lost" | "ended"} state */
  const show = (state) => {
    page.live = state;
    for (const notice of document.querySelectorAll("[data-when]")) {
      notice.toggleAttribute("hidden", notice.getAttribute("data-when") !== state);
    }
  };

  const connect = () => {
    const socket = new WebSocket(url);
    /** @param {number} code */
    const lose = (code) => {
      clearTimeout(watchdog);
      socket.onmessage = socket.onclose = null;
      socket.close();
      show(code === ACCESS_ENDED ? "ended" : "lost");
      if (code !== ACCESS_ENDED) setTimeout(retry, Math.min(250 * 2 ** failures++, 5000));
    };
    let watchdog = setTimeout(lose, SILENCE_MS);
    socket.onclose = (event) => lose(event.code);
    socket.onmessage = (event) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(lose, SILENCE_MS);
      failures = 0;
      /** @type {Update} */
      const update = JSON.parse(event.data);
      apply(update);
      if (update.seq) url.searchParams.set("after", String(update.seq));
      show("on");
    };
  };

  // A browser hides why a socket was refused, so after a failure a plain request asks.
  const retry = async () => {
    const reply = failures > 1 ? await fetch(path, { method: "HEAD", signal: AbortSignal.timeout(5000) }).catch(() => null) : null;
    if (reply?.status === 401) show("ended");
    else connect();
  };
  connect();
}

localise(document);
markNew(document);
noteLook();
document.addEventListener("visibilitychange", noteLook);
if (document.body.dataset.socket) follow(document.body.dataset.socket);
// Where a browser refuses the service worker, only pushes and the offline page are lost.
navigator.serviceWorker?.register("/service-worker.js").catch(() => {});
const automatic = document.querySelector("form[data-submit]");
if (automatic instanceof HTMLFormElement) automatic.requestSubmit();
