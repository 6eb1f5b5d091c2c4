// The Chat page. The server makes each entry's markup; this sends messages, and keeps the thread up to date.

import { make, refusal } from "./console.js";

const MAX_FILES = 10;
const MAX_FILE_BYTES = 20 * 1024 * 1024;
const THUMBNAIL_PIXELS = 96;
const RETRY_MS = 3000;
/** How close to the end of the page a reader is kept there as it grows. */
const END_PIXELS = 120;

const [form, thread, unsent, trouble, tray, list] = ["composer", "thread", "unsent", "trouble", "chosen", "conversations"].map(
  (id) => document.getElementById(id),
);
const { text, files, attach } = form.elements;
const { agent, conversation } = form.dataset;

/** Each entry as the server last sent it. */
const sent = new WeakMap(entriesOf(thread).map((entry) => [entry, entry.outerHTML]));
/** The replies that are being written, by the id of the message that each answers. */
const previews = new Map();
let chosen = [];
/** The message that could not be sent, so that a second try of it has the same key. */
let failed;
/** How many messages are not yet known to be stored. Until they are, the thread could show one of them twice. */
let unconfirmed = 0;
let watching;
let isAtEnd = true;

// The thread

function entriesOf(parent) {
  return [...parent.querySelectorAll(":scope > article")];
}

function toEnd() {
  isAtEnd = true;
  scrollTo(0, document.documentElement.scrollHeight);
}

/** Reads the thread and the list. With a `version`, the server answers once the thread differs from it. */
async function read(fields, signal) {
  const page = new URLSearchParams(location.search).get("list") ?? "";
  const query = new URLSearchParams({ agent, c: conversation, list: page, ...fields });
  const response = await fetch(`/chat/entries?${query}`, { signal });
  if (response.redirected) throw make("div", "notice bad", form.dataset.signedOut);
  if (!response.ok) throw await refusal(response);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page: fresh.getElementById("thread"), rows: fresh.querySelector("body > nav") };
}

/** Puts `fresh` in the place of `entry`, with the same things unfolded. */
function replace(entry, fresh) {
  const unfolded = [...entry.querySelectorAll("details")].map((details) => details.open);
  if (entry.classList[0] === fresh.classList[0]) {
    fresh.querySelectorAll("details").forEach((details, place) => (details.open = unfolded[place] ?? false));
  }
  entry.replaceWith(fresh);
}

/** Shows the conversation's end. What is before that stays, unless a gap has opened between the two. */
function show({ page, rows }) {
  const fresh = entriesOf(page);
  const ids = new Set(fresh.map((entry) => entry.dataset.id));
  const shown = entriesOf(thread);
  const first = shown.findIndex((entry) => ids.has(entry.dataset.id));
  if (first < 0) thread.replaceChildren(...page.querySelectorAll(".earlier"));
  const known = new Map(shown.slice(first < 0 ? shown.length : first).map((entry) => [entry.dataset.id, entry]));
  for (const [id, entry] of known) if (!ids.has(id)) entry.remove();
  let next = null;
  for (let entry of fresh.reverse()) {
    const before = known.get(entry.dataset.id);
    if (before && sent.get(before) === entry.outerHTML) {
      entry = before;
    } else {
      sent.set(entry, entry.outerHTML);
      entry.classList.add("arrived");
      if (before) replace(before, entry);
    }
    if (entry.parentNode !== thread || entry.nextElementSibling !== next) thread.insertBefore(entry, next);
    next = entry;
  }
  thread.dataset.version = page.dataset.version;
  thread.toggleAttribute("data-working", page.hasAttribute("data-working"));
  unsent.querySelectorAll("[data-stored]").forEach((bubble) => bubble.remove());
  placePreviews();
  const nav = list.querySelector("nav");
  if (nav.innerHTML !== rows.innerHTML) nav.replaceChildren(...rows.childNodes);
}

function placePreviews() {
  for (const [id, preview] of previews) {
    const entry = thread.querySelector(`:not(.mine)[data-messages~="${CSS.escape(id)}"]`);
    if (entry && !entry.matches(".working")) previews.delete(id);
    else if (entry && preview.parentNode !== entry) entry.prepend(preview);
  }
}

/** Follows the conversation from now on. A hidden tab lets go of its connection: a browser has only six for each host. */
async function watch() {
  watching?.abort();
  if (document.hidden || unconfirmed) return;
  const { signal } = (watching = new AbortController());
  let version = "";
  while (!signal.aborted) {
    try {
      const changed = await read({ version }, signal);
      if (signal.aborted) return;
      show(changed);
      version = thread.dataset.version;
      trouble.querySelector("[data-watch]")?.remove();
    } catch (problem) {
      if (signal.aborted) return;
      const notice = problem instanceof Element ? problem : make("div", "notice bad", document.body.dataset.offline);
      notice.dataset.watch = "";
      if (!trouble.querySelector(":scope > :not([data-watch])")) trouble.replaceChildren(notice);
      version = "";
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

async function showEarlier(link) {
  const { page } = await read({ before: new URL(link.href).searchParams.get("before") });
  if (!link.isConnected) return;
  const anchor = link.nextElementSibling;
  const top = anchor?.getBoundingClientRect().top;
  const ids = new Set(entriesOf(thread).map((entry) => entry.dataset.id));
  isAtEnd = false;
  link.replaceWith(...[...page.children].filter((entry) => !ids.has(entry.dataset.id)));
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

// Sending

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(make("div", "notice bad", `${file.name}: ${reader.error.message}`));
    reader.onload = () =>
      resolve({ name: file.name, media_type: file.type, base64: reader.result.split(";base64,")[1] ?? "" });
    reader.readAsDataURL(file);
  });
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

/** Shows a reply as it is written. If that breaks off, the thread still gets the stored reply. */
async function stream(id, news) {
  const preview = make("div", "preview");
  previews.set(id, preview);
  try {
    // The server has made this from the Markdown, and escaped it.
    for await (const piece of news) preview.innerHTML = piece.preview;
  } catch {
    preview.replaceChildren();
  }
  watch();
}

/** Says whether the message was stored. If it was not, the page says why. */
async function send({ words, attached = [], key = "" }, bubble) {
  unconfirmed++;
  watching?.abort();
  trouble.replaceChildren();
  try {
    const message = { agent, conversation, key, text: words, files: await Promise.all(attached.map(encoded)) };
    const headers = { "content-type": "application/json" };
    const response = await fetch("/chat", { method: "POST", headers, body: JSON.stringify(message) });
    if (!response.ok) throw await refusal(response);
    const news = events(response);
    stream((await news.next()).value.stored, news);
    bubble?.setAttribute("data-stored", "");
    return true;
  } catch (problem) {
    trouble.replaceChildren(problem instanceof Element ? problem : make("div", "notice bad", form.dataset.notSent));
    bubble?.remove();
    return false;
  } finally {
    unconfirmed--;
    watch();
  }
}

function keyFor(words, attached) {
  const isSame = failed?.words === words && failed.attached.length === attached.length;
  if (isSame && attached.every((file, place) => file === failed.attached[place])) return failed.key;
  // `randomUUID` exists only on HTTPS and loopback addresses.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

async function submit() {
  const [words, attached] = [text.value, chosen];
  if (!words.trim() && !attached.length) return;
  const message = { words, attached, key: keyFor(words, attached) };
  const bubble = make("article", "mine");
  bubble.append(make("div", "bubble", [...attached.map((file) => file.name), words].join("\n").trim()));
  unsent.append(bubble);
  failed = undefined;
  compose("", []);
  toEnd();
  if (await send(message, bubble)) return;
  failed = message;
  compose([words, text.value].filter(Boolean).join("\n"), [...attached, ...chosen]);
}

// The composer

function compose(words, attached) {
  text.value = words;
  chosen = attached;
  tray.replaceChildren(...chosen.map(chip));
  fit();
}

function fit() {
  text.style.height = "auto";
  text.style.height = `${text.scrollHeight}px`;
}

function chip(file) {
  const [item, remove] = [make("span", "file", file.name), make("button", "quiet", "×")];
  Object.assign(remove, { type: "button", ariaLabel: `${form.dataset.remove}: ${file.name}` });
  remove.onclick = () => compose(text.value, chosen.filter((other) => other !== file));
  item.append(remove);
  // The content security policy lets no `img` show a file that has not been sent, so it is drawn.
  if (file.type.startsWith("image/")) {
    const draw = (picture) => {
      const canvas = Object.assign(make("canvas", ""), { width: picture.width, height: picture.height });
      canvas.getContext("2d").drawImage(picture, 0, 0);
      item.prepend(canvas);
    };
    createImageBitmap(file, { resizeHeight: THUMBNAIL_PIXELS }).then(draw, () => {});
  }
  return item;
}

function choose(more) {
  const all = [...chosen, ...more];
  if (all.length > MAX_FILES || all.reduce((bytes, file) => bytes + file.size, 0) > MAX_FILE_BYTES) {
    return trouble.replaceChildren(make("div", "notice bad", form.dataset.tooLarge));
  }
  trouble.replaceChildren();
  compose(text.value, all);
  text.focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
text.addEventListener("input", fit);
text.addEventListener("keydown", (event) => {
  // While Korean is being composed, Enter ends the syllable. Safari says so only by this key code.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  submit();
});
attach.addEventListener("click", () => files.click());
files.addEventListener("change", () => {
  choose(files.files);
  files.value = "";
});
document.addEventListener("paste", (event) => {
  const { files: pasted, types } = event.clipboardData;
  // Cells that are copied from a spreadsheet come with a picture of themselves, and the text is what is meant.
  if (!pasted.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  choose(pasted);
});
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") choose(event.dataTransfer.files);
  });
}

document.addEventListener("click", async (event) => {
  const [earlier, button] = [event.target.closest("#thread > .earlier"), event.target.closest("[data-command]")];
  if (event.target.closest("#thread summary")) isAtEnd = false;
  if (earlier) {
    event.preventDefault();
    showEarlier(earlier).catch(() => trouble.replaceChildren(make("div", "notice bad", document.body.dataset.offline)));
  } else if (button) {
    const choices = button.closest("article")?.querySelectorAll("button") ?? [button];
    choices.forEach((choice) => (choice.disabled = true));
    await send({ words: button.dataset.command });
    choices.forEach((choice) => (choice.disabled = false));
  }
});

let lastTop = scrollY;
addEventListener("scroll", () => {
  const isNear = innerHeight + scrollY > document.documentElement.scrollHeight - END_PIXELS;
  // A page that grows leaves its reader short of the end too, so only scrolling up lets go of it.
  isAtEnd = isNear || (isAtEnd && scrollY >= lastTop);
  lastTop = scrollY;
});
new ResizeObserver(() => isAtEnd && toEnd()).observe(form.parentNode);
document.addEventListener("visibilitychange", watch);

const isWide = matchMedia("(width >= 64rem)");
isWide.onchange = () => (list.open = isWide.matches);
list.open = isWide.matches || new URLSearchParams(location.search).has("list");
history.scrollRestoration = "manual";
watch();
