// @ts-check
// What only a script can do on a device: use passkeys, and subscribe to pushes.

/** @param {string} text base64url */
const decode = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
/** @param {ArrayBuffer} bytes */
const encode = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** Calls the API as this page's user, and throws its refusal. @param {string} path @param {object} [body] */
async function call(path, body) {
  const token = document.querySelector('[name="csrf"]')?.getAttribute("value") ?? "";
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": token };
  const reply = await fetch("/api/v1" + path, body && { method: "POST", headers, body: JSON.stringify(body) }).catch(() => null);
  const result = await reply?.json().catch(() => null);
  if (reply?.ok) return result;
  throw new Error(result?.error ? `${result.error.reason} ${result.error.remedy ?? ""}` : "Chassis cannot be reached. Try again.");
}

/** @type {Record<string, string>} */
const passkeyTroubles = {
  NotAllowedError: "No passkey was used: it was cancelled, or this device has none.",
  InvalidStateError: "This device already has a passkey for you.",
};

/**
 * Shows a button, and runs an action when it is pressed. A failure is told in the button's form.
 * @param {HTMLButtonElement} button
 * @param {() => Promise<void>} action
 * @param {Record<string, string>} troubles sentences for the browser's errors, by name
 */
function offer(button, action, troubles) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const notice = button.form?.querySelector("[data-trouble]");
    notice?.replaceChildren();
    button.disabled = true;
    await action().catch((/** @type {Error} */ error) => notice?.replaceChildren(troubles[error.name] ?? error.message));
    button.disabled = false;
  });
}

// Browsers convert between JSON and WebAuthn's bytes themselves only from Safari 18.4.

/** @param {{id: string}[] | undefined} list */
const descriptors = (list) => list?.map((credential) => ({ ...credential, id: decode(credential.id) }));

/** @param {Credential | null} credential */
function replyOf(credential) {
  if (!(credential instanceof PublicKeyCredential)) throw new Error("The browser gave no passkey.");
  const { id, type, response: r } = credential;
  /** @type {Record<string, string | string[] | undefined>} */
  const response = { clientDataJSON: encode(r.clientDataJSON) };
  if (r instanceof AuthenticatorAttestationResponse) {
    response.attestationObject = encode(r.attestationObject);
    response.transports = r.getTransports();
  } else if (r instanceof AuthenticatorAssertionResponse) {
    response.authenticatorData = encode(r.authenticatorData);
    response.signature = encode(r.signature);
    response.userHandle = r.userHandle ? encode(r.userHandle) : undefined;
  }
  return JSON.stringify({ id, rawId: id, type, response });
}

async function createPasskey() {
  const { publicKey: o } = await call("/passkeys/options", {});
  const user = { ...o.user, id: decode(o.user.id) };
  return navigator.credentials.create({ publicKey: { ...o, user, challenge: decode(o.challenge), excludeCredentials: descriptors(o.excludeCredentials) } });
}

/** @param {HTMLFormElement} form */
async function usePasskey(form) {
  const { publicKey: o } = await call("/passkeys/challenge", { action: new URL(form.action).pathname, choice: new FormData(form).get("choice") ?? "" });
  return navigator.credentials.get({ publicKey: { ...o, challenge: decode(o.challenge), allowCredentials: descriptors(o.allowCredentials) } });
}

for (const button of document.querySelectorAll("button[data-passkey]")) {
  if (!(button instanceof HTMLButtonElement) || !window.PublicKeyCredential || button.dataset.origin !== location.origin) continue;
  const form = /** @type {HTMLFormElement} */ (button.form);
  form.querySelector("[data-without]")?.remove();
  offer(button, async () => {
    const value = replyOf(await (button.dataset.passkey === "create" ? createPasskey() : usePasskey(form)));
    const field = Object.assign(document.createElement("input"), { type: "hidden", name: "passkey", value });
    form.append(field);
    form.submit();
    field.remove();
  }, passkeyTroubles);
}

/** Names a subscription as the server's list does. @param {PushSubscription} subscription */
async function idOf(subscription) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(subscription.endpoint));
  return "push_" + Array.from(new Uint8Array(digest, 0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {HTMLButtonElement} button */
async function offerPush(button) {
  /** @param {string} state */
  const show = (state) => {
    for (const notice of document.querySelectorAll("[data-push]")) notice.toggleAttribute("hidden", notice.getAttribute("data-push") !== state);
  };
  if (!isSecureContext) return show("insecure");
  if (!("PushManager" in window && "Notification" in window)) return show("unsupported");
  const { pushManager } = await navigator.serviceWorker.ready;
  const present = await pushManager.getSubscription();
  const listed = present && document.querySelector(`[data-push-device="${await idOf(present)}"]`);
  if (Notification.permission === "denied") return show("blocked");
  show(listed ? "on" : "off");
  if (listed) return listed.removeAttribute("hidden");
  offer(button, async () => {
    // Safari asks only in direct answer to a tap, so this comes before any request.
    if ((await Notification.requestPermission()) !== "granted") throw new Error("Notifications were not allowed. Allow them in the browser's settings for this site.");
    const { key } = await call("/push/key");
    // One that the server does not list is another user's, or for another key.
    await (await pushManager.getSubscription())?.unsubscribe();
    const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: decode(key) });
    await call("/push/subscriptions", subscription.toJSON());
    location.assign("/settings/devices?done=push");
  }, { AbortError: "The browser could not reach its push service. Check the connection, and that this is not a private window." });
}

const subscribe = document.getElementById("subscribe");
if (subscribe instanceof HTMLButtonElement) offerPush(subscribe);
