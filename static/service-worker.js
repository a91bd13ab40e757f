// @ts-check
// Shows pushes, and says so when the server cannot be reached. It keeps the offline
// page and that page's assets, and never a reply that depends on who is signed in.

/** @type {ServiceWorkerGlobalScope} */
const worker = /** @type {never} */ (self);
/**
 * The server writes BUILD above this file.
 * @type {{cache: string, offline: string, assets: string[], icon: string}}
 */
const build = BUILD;

worker.addEventListener("install", (event) => {
  const keep = caches.open(build.cache).then((cache) => cache.addAll([build.offline, ...build.assets]));
  event.waitUntil(keep.then(() => worker.skipWaiting()));
});

worker.addEventListener("activate", (event) => {
  const stale = caches.keys().then((names) => names.filter((name) => name.startsWith("chassis-") && name !== build.cache));
  event.waitUntil(stale.then((names) => Promise.all(names.map((name) => caches.delete(name)))));
});

/** A proxy whose server is asleep answers 502 or 504. Chassis itself never does. @param {Request} request */
async function navigate(request) {
  const reply = await fetch(request).catch(() => null);
  if (reply && reply.status !== 502 && reply.status !== 504) return reply;
  return (await caches.match(build.offline)) ?? reply ?? Response.error();
}

// A form is left to the browser: nothing is queued, and no answer is ever sent later.
worker.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET") return;
  if (request.mode === "navigate") event.respondWith(navigate(request));
  else if (build.assets.includes(new URL(request.url).pathname)) {
    event.respondWith(caches.match(request.url, { ignoreVary: true }).then((kept) => kept ?? fetch(request)));
  }
});

/** Keeps a link within this app, whichever host it names. @param {unknown} link */
function ownPage(link) {
  try {
    const url = new URL(typeof link === "string" ? link : "/", worker.origin);
    return worker.origin + (url.protocol.startsWith("http") ? url.pathname + url.search + url.hash : "/");
  } catch {
    return worker.origin + "/";
  }
}

/** @param {PushMessageData | null} data @returns {{title?: string, body?: string, url?: string, tag?: string}} */
function read(data) {
  try {
    return data?.json() ?? {};
  } catch {
    return {};
  }
}

// Even a push that cannot be read shows something, or browsers end the subscription.
worker.addEventListener("push", (event) => {
  const { title, body, url, tag } = read(event.data);
  // A reminder replaces its question, and must still be heard.
  const options = { body, tag, renotify: Boolean(tag), icon: build.icon, data: ownPage(url) };
  event.waitUntil(worker.registration.showNotification(title || "Chassis", options));
});

/** Leaves other windows alone, since one may hold a half-written note. @param {string} url */
async function show(url) {
  const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  await (windows.find((open) => open.url === url)?.focus() ?? worker.clients.openWindow(url));
}

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(ownPage(event.notification.data)));
});
