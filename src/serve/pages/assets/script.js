// Live updates, local times and small conveniences. Every page works without this.
"use strict";

/** @type {(selector: string, root?: ParentNode) => any[]} */
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes(root) {
  for (const time of all("time[datetime]", root)) time.textContent = timeFormat.format(new Date(time.dateTime));
}

const isFilled = (control) => (["checkbox", "radio"].includes(control.type) && !control.checked ? false : control.value.trim());
const holdsTyping = (node) => node instanceof Element && all("textarea, input:not([type=hidden])", node).some(isFilled);
const isAlike = (old, fresh) => old.nodeName === fresh.nodeName && old.id === fresh.id;

// Makes `old` like `fresh` in place. No node is moved, so focus, selections and open sections stay as they are.
function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A message counts as written when its writer last saw the page, so this stands still once they have begun.
  if (old instanceof HTMLInputElement && old.name === "form-drawn" && !holdsTyping(old.form)) old.value = fresh.value;
  if (old.matches("input, textarea, select, [data-keep]") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const present = new Set([...old.children].map((child) => child.id));
  let at = /** @type {any} */ (old.firstChild);
  const drop = () => {
    const gone = at;
    at = at.nextSibling;
    if (!holdsTyping(gone) && !gone.contains(document.activeElement)) gone.remove();
    else if (!gone.hasAttribute("data-outdated")) markOutdated(gone);
  };
  for (const child of [...fresh.childNodes]) {
    while (at && (at.id ? !wanted.has(at.id) : child.id && present.has(child.id))) drop();
    if (at && isAlike(at, child)) {
      patch(at, child);
      at = at.nextSibling;
    } else {
      old.insertBefore(child, at);
    }
  }
  while (at) drop();
}

// What someone is using outlives its place on the page, and says that it has.
function markOutdated(element) {
  const note = Object.assign(document.createElement("p"), { className: "soft small" });
  note.textContent = "This has moved on. It stays here only while you are using it.";
  element.setAttribute("data-outdated", "");
  element.append(note);
}

let refreshing = false;
let isBehind = false;

async function refresh(address) {
  isBehind = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (isBehind) {
      isBehind = false;
      const response = await fetch(address, { headers: { "aproc-rereading": "yes" } });
      if (!response.ok) return;
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      showLocalTimes(fresh);
      for (const region of all("[data-live]")) {
        const counterpart = fresh.getElementById(region.id);
        if (counterpart) patch(region, counterpart);
      }
      document.title = fresh.title;
      showProgress();
      await new Promise((resume) => setTimeout(resume, 500));
    }
  } finally {
    refreshing = false;
  }
}

// What holders have said, by phase, until its box is on the page.
let progress = {};

function showProgress() {
  for (const box of all("[data-progress]")) {
    const text = progress[box.dataset.progress];
    if (text === undefined || text === box.textContent) continue;
    delete progress[box.dataset.progress];
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
    box.textContent = text;
    if (isAtEnd) box.scrollTop = box.scrollHeight;
  }
}

// A browser allows few connections to one server, so a tab that is out of sight holds none.
function follow() {
  const { stream, page } = document.body.dataset;
  let source;
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    const own = (source = new EventSource(stream));
    own.addEventListener("changed", () => refresh(page));
    own.addEventListener("progress", (event) => {
      progress = JSON.parse(event.data);
      showProgress();
    });
    own.addEventListener("end", () => {
      own.close();
      refresh(page);
    });
    own.addEventListener("open", () => (document.getElementById("offline").hidden = true));
    own.addEventListener("error", () => {
      document.getElementById("offline").hidden = false;
      if (own.readyState === EventSource.CLOSED) setTimeout(() => own === source && connect(), 10000);
    });
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}

// The main source is chosen among the sources that were given, once there are two.
function offerSources() {
  const given = all("[data-source]").filter(holdsTyping).map((field) => field.dataset.source);
  for (const field of all("[data-main-source]")) {
    field.hidden = given.length < 2 && field.dataset.mainSource === "optional" && !field.querySelector(".problem");
    for (const option of all("input:not([value=''])", field)) {
      option.parentElement.hidden = given.length > 0 && !given.includes(option.value);
      if (field.hidden || option.parentElement.hidden) option.checked = false;
    }
  }
}

document.addEventListener("input", ({ target }) => {
  const { dataset, value } = /** @type {HTMLInputElement} */ (target);
  const chosen = value && document.getElementById(dataset.chooses);
  if (chosen instanceof HTMLInputElement) chosen.checked = true;
  offerSources();
});

// The server refuses files that are too large before it has read the words that go with them.
function hasTooMuch(form) {
  const [inputs, most] = [all("input[type=file]", form), Number(document.body.dataset.mostUploaded)];
  if (!(inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0) > most)) return false;
  const input = inputs.find((input) => input.files.length);
  input.closest("details")?.setAttribute("open", "");
  input.setCustomValidity(`These files are over ${most / 2 ** 20} MiB together. Choose smaller ones.`);
  input.addEventListener("input", () => input.setCustomValidity(""), { once: true });
  return !input.reportValidity();
}

// The second press of a double click would only hide what the first came to.
let lastSent = -Infinity;
document.addEventListener("submit", (event) => {
  const isIdle = event.submitter?.matches("[data-idle]") || event.timeStamp - lastSent < 1000;
  if (isIdle || hasTooMuch(event.target)) event.preventDefault();
  else lastSent = event.timeStamp;
});

for (const button of all("[data-copies]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copies).textContent);
    button.textContent = "Copied";
  });
}

for (const box of all("[data-progress]")) box.scrollTop = box.scrollHeight;
showLocalTimes(document);
offerSources();
if (document.body.dataset.stream) follow();
