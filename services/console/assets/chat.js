// Sends a chat message, and shows its answer as it is written.

import { make, pause, refusal } from "./console.js";

const MAX_FILE_BYTES = 20 * 1024 * 1024;
const form = document.getElementById("composer");
const exchange = document.getElementById("exchange");
const { text, files } = form.elements;
let underWay = 0;

const isAtEnd = () => innerHeight + scrollY > document.body.scrollHeight - 240;
const toEnd = () => scrollTo(0, document.body.scrollHeight);

function attached(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = reject;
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

async function listen(response, preview) {
  for await (const news of events(response)) {
    const follows = isAtEnd();
    if (news.text) preview.append(news.text);
    if (news.void) preview.replaceChildren();
    if (news.notice) preview.before(make("p", "hint", news.notice));
    if (news.tool) preview.before(make("code", "", news.tool));
    // The server has made this from the Markdown, and escaped it.
    if ("reply" in news) preview.outerHTML = news.reply;
    if (follows) toEnd();
    if ("reply" in news) return;
  }
  throw new Error("the stream ended early");
}

async function say(words, chosen, preview) {
  const message = { agent: form.dataset.agent, text: words, files: await Promise.all(chosen.map(attached)) };
  const headers = { "content-type": "application/json" };
  const response = await fetch("/chat", { method: "POST", headers, body: JSON.stringify(message) });
  if (response.ok) return listen(response, preview);
  preview.replaceWith(await refusal(response));
  text.value ||= words;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [words, chosen] = [text.value, [...files.files]];
  if (!words.trim() && !chosen.length) return;
  if (chosen.reduce((bytes, file) => bytes + file.size, 0) > MAX_FILE_BYTES) {
    return exchange.append(make("div", "notice bad", form.dataset.tooLarge));
  }
  const [said, reply, preview] = [make("div", "said", words), make("div", "reply"), make("div", "preview")];
  said.append(...chosen.map((file) => make("small", "", file.name)));
  reply.append(preview);
  exchange.append(said, reply);
  form.reset();
  toEnd();
  pause(++underWay > 0);
  try {
    await say(words, chosen, preview);
  } catch {
    preview.replaceWith(make("div", "notice bad", form.dataset.connectionLost));
  }
  pause(--underWay > 0);
});

text.addEventListener("keydown", (event) => {
  // While Korean is being composed, Enter ends the syllable.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

// The stored conversation has caught up with what was shown as it arrived.
document.addEventListener("refreshed", ({ detail: changed }) => {
  if (changed.some((block) => block.matches(".talk"))) exchange.replaceChildren();
  if (changed.length && isAtEnd()) toEnd();
});
toEnd();
