// Keeps a live page fresh, and sends forms without losing what was typed. The server makes all the markup.

const content = document.getElementById("content");
const light = document.getElementById("live");
const RETRY_MS = 5000;

const parse = (text) => new DOMParser().parseFromString(text, "text/html");
const blocksOf = (page) => [...page.getElementById("content").children];

/** Each block of the page as the server last sent it. */
const sent = new WeakMap(blocksOf(document).map((block) => [block, block.outerHTML]));
let stream;
let held;

export function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** Why the server refused a request. */
export async function refusal(response) {
  const text = await response.text();
  const isPage = response.headers.get("content-type")?.startsWith("text/html");
  return (isPage && parse(text).querySelector(".notice")) || make("div", "notice bad", text || response.statusText);
}

function isInUse(block) {
  const focused = document.activeElement;
  const isTyping = block.contains(focused) && focused.matches("input, select, textarea");
  const isSelected = !getSelection().isCollapsed && block.contains(getSelection().anchorNode);
  return isTyping || isSelected || block.querySelector("form[data-touched]");
}

/** Puts `fresh` in the place of `block`, with the same things unfolded and the same link in focus. */
function replace(block, fresh) {
  const folds = (part) => [part, ...part.querySelectorAll("details")].filter((it) => it.matches("details"));
  const unfolded = folds(block).map((details) => details.open);
  const focused = block.contains(document.activeElement) && document.activeElement.href;
  folds(fresh).forEach((details, place) => (details.open = unfolded[place] ?? false));
  block.replaceWith(fresh);
  if (focused) [...fresh.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

/** Swaps the blocks that have changed. One that a person is using waits until they are done. */
function show(page) {
  const [old, fresh] = [blocksOf(document), blocksOf(page).map((block) => block.cloneNode(true))];
  held = undefined;
  for (let place = 0; place < Math.max(old.length, fresh.length); place++) {
    const [before, after] = [old[place], fresh[place]];
    if (before && sent.get(before) === after?.outerHTML) continue;
    if (before && isInUse(before)) {
      held = page;
    } else if (after) {
      sent.set(after, after.outerHTML);
      after.classList.add("fresh");
      if (before) replace(before, after);
      else content.append(after);
    } else {
      before.remove();
    }
  }
  document.title = page.title;
  document.querySelector("h1").textContent = page.querySelector("h1").textContent;
}

function signal(isLive) {
  light.className = isLive ? "on" : "off";
  light.textContent = isLive ? light.dataset.live : document.body.dataset.offline;
}

/** A hidden tab lets go of its connection: a browser has only six for each host. */
function follow() {
  stream?.close();
  if (!light || document.hidden) return;
  const source = (stream = new EventSource(location.pathname + location.search));
  source.onopen = () => signal(true);
  source.onmessage = (event) => show(parse(JSON.parse(event.data)));
  source.addEventListener("ended", () => location.reload());
  source.onerror = () => {
    signal(false);
    if (source.readyState === EventSource.CLOSED) setTimeout(follow, RETRY_MS);
  };
}

/** A review opens over its form, so that closing it goes back to what was typed. Any other page takes this one's place. */
function answer(form, page) {
  const review = page.querySelector(".review");
  if (!review) return content.replaceChildren(...blocksOf(page));
  const [dialog, close] = [make("dialog", ""), make("button", "", document.body.dataset.close)];
  close.type = "button";
  close.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  dialog.ariaLabel = page.querySelector("h1").textContent;
  // The title takes the focus, so that a second Enter applies nothing unread.
  review.prepend(Object.assign(make("h2", "", dialog.ariaLabel), { tabIndex: -1, autofocus: true }));
  (review.querySelector(".buttons") ?? review.appendChild(make("div", "buttons"))).append(close);
  dialog.append(review);
  document.body.append(dialog);
  dialog.showModal();
  form.ariaBusy = null;
}

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  form.querySelector(".notice")?.remove();
  form.dataset.touched = "";
  form.ariaBusy = "true";
  let problem;
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (response.redirected) return location.assign(response.url);
    if (response.ok) return answer(form, parse(await response.text()));
    problem = await refusal(response);
  } catch {
    problem = make("div", "notice bad", document.body.dataset.offline);
  }
  problem.role = "alert";
  form.ariaBusy = null;
  form.prepend(problem);
  problem.scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (!event.target.ariaBusy) send(event.target, event.submitter);
});
content.addEventListener("input", (event) => event.target.form?.setAttribute("data-touched", ""));
// Enter would press the first button, and so approve a call while its denial is being typed.
content.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input") && event.target.form?.querySelector("button")?.name === "choice") {
    event.preventDefault();
  }
});
document.addEventListener("visibilitychange", follow);
addEventListener("pageshow", (event) => event.persisted && location.reload());
if (document.getElementById("saved")) history.replaceState(null, "", location.href.replace(/[?&]done=saved$/, ""));
setInterval(() => held && show(held), 1000);
follow();

// On a phone, a row of links scrolls.
for (const link of document.querySelectorAll(":is(.sections, #content > .tabs) > [aria-current]")) {
  const row = link.parentElement;
  row.scrollLeft = link.offsetLeft - (row.clientWidth - link.offsetWidth) / 2;
}

function useLink() {
  const form = document.querySelector('form[action="/sign-in"]');
  if (!form || !location.hash.includes(".")) return;
  form.elements.code.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  send(form);
  form.elements.code.value = "";
}
addEventListener("hashchange", useLink);
useLink();
