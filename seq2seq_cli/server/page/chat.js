// The conversation and the key live only in these variables, and end with the page.
let messages = [];
let key = "";

// No bot reads further back, and this keeps a long chat within the server's limits.
const MOST_MESSAGES = 64;
const MOST_CHARACTERS = 80_000;
const SURE = 0.9; // a confidence; nearly all wrong answers have less

const $ = (selector) => document.querySelector(selector);
const log = $("#log");
const isWaiting = () => log.classList.contains("waiting");

// `append` takes a string as text, never as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function bubble(className, speaker, text) {
  const label = element("span", { className: "speaker" }, `${speaker}: `);
  return element("div", { className }, label, element("p", { dir: "auto" }, text));
}

function suggestions(questions) {
  const buttons = questions.map((text) =>
    element("button", { dir: "auto", onclick: () => ask(text) }, text),
  );
  return element("div", { className: "suggestions" }, element("p", {}, "Did you mean:"), ...buttons);
}

function showLock(isLocked) {
  $("#unlock").hidden = !isLocked;
  $("#ask").hidden = isLocked;
}

// Embedded, the page must not take the focus from its site.
function focusInput() {
  if (window === top || document.hasFocus()) $("form:not([hidden]) input").focus();
}

// The API's answer, or null once the visitor has been told why there is none.
async function call(path, body) {
  $("#problem").textContent = "";
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(60_000),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  let problem = answer?.error?.message ?? "The bot can’t be reached. Please try again.";
  if (response?.status === 401) {
    problem = key ? "That key is not right." : "This bot needs a key. Its owner can give you one.";
    showLock(true);
    focusInput();
  }
  $("#problem").textContent = problem;
  return null;
}

async function connect() {
  const models = await call("models");
  if (!models) return;
  document.title = $("h1").textContent = models.data[0].id;
  showLock(false);
  focusInput();
}

async function ask(text) {
  if (isWaiting()) return;
  const asked = bubble("user", "You", text);
  log.append(asked);
  log.classList.add("waiting");
  log.scrollTop = log.scrollHeight;

  const sent = [...messages, { role: "user", content: text }].slice(-MOST_MESSAGES);
  while (sent.length > 1 && JSON.stringify(sent).length > MOST_CHARACTERS) sent.shift();
  const answer = await call("chat/completions", { messages: sent });
  log.classList.remove("waiting");
  if (!asked.isConnected) return; // a new chat was begun meanwhile
  if (!answer) {
    asked.remove();
    $("#prompt").value ||= text;
    return;
  }
  const { message } = answer.choices[0];
  messages = [...sent, message];
  const reply = bubble("bot", "Bot", message.content);
  // "Yes, we do" would mislead a visitor who can't see what the bot took them to ask.
  if (answer.question && answer.confidence < SURE) {
    reply.lastChild.before(element("p", { className: "question", dir: "auto" }, answer.question));
  }
  log.append(reply);
  if (answer.suggestions.length) log.append(suggestions(answer.suggestions));
  log.scrollTop = reply.offsetTop - 16; // a long reply is read from its start
}

$("#ask").onsubmit = (event) => {
  event.preventDefault();
  const text = $("#prompt").value.trim();
  if (!text || isWaiting()) return;
  $("#prompt").value = "";
  focusInput();
  ask(text);
};

$("#unlock").onsubmit = (event) => {
  event.preventDefault();
  key = $("#key").value.trim();
  $("#key").value = "";
  connect();
};

$("#reset").onclick = () => {
  messages = [];
  log.replaceChildren();
  connect();
};

connect();
