// Users' text reaches the page only as text nodes and attribute values, never as HTML.

import { messages } from "./messages.js";

const TYPING_MS = 200;
const LISTED_TERMS = 100;

const $ = (id) => document.getElementById(id);

let language = stored("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
let key = "";
let models = [];
let terms = new Map(); // the user's own, for the chosen pair
let areTermsKept = true;
let results = []; // the translation of each line
let known = new Map(); // by line, under the present terms, so that typing sends only the lines that changed
let pending = new AbortController();
let timer;

const say = () => messages[language];
const langs = () => $("pair").value;

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  for (const child of children) made.append(child);
  return made;
}

function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

function stored(name) {
  try {
    return JSON.parse(localStorage.getItem(`termnmt.${name}`));
  } catch {
    return null;
  }
}

function store(name, value) {
  try {
    localStorage.setItem(`termnmt.${name}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// The server

async function request(path, body, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (body && !(body instanceof FormData)) {
    body = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error(say().unreachable);
  });
  if (response.status === 403) {
    $("key-form").hidden = false;
    $("key").focus();
  }
  if (!response.ok) throw new Error((await response.json()).message);
  return response;
}

const ask = async (...what) => (await request(...what)).json();

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

function reporting(action) {
  return async (event) => {
    $("error").textContent = "";
    try {
      await action(event);
    } catch (error) {
      if (error.name !== "AbortError") $("error").textContent = error.message;
    }
  };
}

function downloadLink(blob, name) {
  return element("a", { href: URL.createObjectURL(blob), download: name }, name);
}

// Text

function highlighted(text, found, startField, endField) {
  const characters = Array.from(text); // the server counts code points
  const placed = found.filter((term) => term[startField] !== null).sort((a, b) => a[startField] - b[startField]);
  const parts = [];
  let position = 0;
  for (const term of placed) {
    if (term[startField] < position) continue;
    const properties = { className: term.status, title: `${term.source} → ${term.target}` };
    const mark = element("mark", properties, characters.slice(term[startField], term[endField]).join(""));
    mark.onclick = () => editTerm(term.source, term.target);
    parts.push(characters.slice(position, term[startField]).join(""), mark);
    position = term[endField];
  }
  return [...parts, characters.slice(position).join("")];
}

function issueText(issue) {
  const name = say().issues[issue.kind] ?? issue.kind.replaceAll("_", " ");
  return `${name}: ${issue.text.length > 80 ? `${issue.text.slice(0, 79)}…` : issue.text}`;
}

function showSource() {
  const marked = (line) => [...highlighted(line, known.get(line)?.terms ?? [], "start", "end"), "\n"];
  fill($("backdrop"), $("source").value.split("\n").flatMap(marked));
}

function showTranslation() {
  const rows = results.flatMap((result) => [
    element("div", { className: "line", dir: "auto" }, ...highlighted(result.text, result.terms, "target_start", "target_end")),
    ...result.issues.map((issue) => element("div", { className: "issue", lang: language }, issueText(issue))),
  ]);
  fill($("target"), rows);
  const count = (field) => results.reduce((sum, result) => sum + result[field].length, 0);
  $("summary").textContent = results.length ? say().summary(count("terms"), count("issues")) : "";
  showSource();
}

const translate = reporting(async () => {
  clearTimeout(timer);
  pending.abort();
  const { signal } = (pending = new AbortController());
  const lines = $("source").value.trim() ? $("source").value.split("\n") : [];
  const text = lines.filter((line) => !known.has(line));
  let answer = [];
  $("target").ariaBusy = "true";
  try {
    const body = { text, langs: langs(), terms: Object.fromEntries(terms) };
    const { translations } = text.length ? await ask("api/translate", body, signal) : {};
    signal.throwIfAborted();
    text.forEach((line, place) => known.set(line, translations[place]));
    answer = lines.map((line) => known.get(line));
    known = new Map(lines.map((line, place) => [line, answer[place]]));
  } finally {
    if (!signal.aborted) {
      results = answer; // none after an error, as the last ones are for another text
      $("target").ariaBusy = "false";
      showTranslation();
    }
  }
});

$("source").oninput = () => {
  showSource();
  clearTimeout(timer);
  timer = setTimeout(translate, TYPING_MS);
};

$("copy").onclick = reporting(async () => {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(results.map((result) => result.text).join("\n"));
    $("summary").textContent = say().copied;
  } else {
    getSelection().selectAllChildren($("target")); // a page from another computer may not write the clipboard
  }
});

// Terms

const targetsOf = (value) => [value.targets ?? value].flat();

function editTerm(source, target) {
  $("term").value = source;
  $("term-target").value = target;
  $("term-target").select();
  $("term-target").focus();
}

function termRow([source, value]) {
  const banned = (value.forbidden ?? []).map((text) => `${say().never} ${text}`);
  const label = `${source} → ${[...targetsOf(value), ...banned].join(" | ")}`;
  const change = element("button", { type: "button", title: say().change }, label);
  const remove = element("button", { type: "button", ariaLabel: say().remove(source) }, "×");
  change.onclick = () => editTerm(source, targetsOf(value)[0] ?? "");
  remove.onclick = () => {
    changeTerms(() => terms.delete(source));
    $("term").focus();
  };
  return element("li", {}, change, remove);
}

function showTerms() {
  const isLong = terms.size > LISTED_TERMS;
  const wanted = isLong ? $("term").value.trim().toLowerCase() : "";
  const listed = [...terms].filter(([source]) => source.toLowerCase().includes(wanted)).slice(-LISTED_TERMS);
  fill($("terms"), listed.reverse().map(termRow));
  const shared = models.find((model) => model.langs === langs())?.terms ?? 0;
  const notes = [isLong && say().someShown, !areTermsKept && say().notKept].filter(Boolean);
  $("term-count").textContent = say().termCount(terms.size, shared) + notes.join("");
  $("clear").hidden = !terms.size;
}

function changeTerms(change) {
  change();
  known.clear();
  areTermsKept = store(`terms.${langs()}`, [...terms]);
  showTerms();
  translate();
}

$("term").oninput = showTerms;

$("term-form").onsubmit = (event) => {
  event.preventDefault();
  const [source, target] = [$("term").value.trim(), $("term-target").value.trim()];
  const forbidden = terms.get(source)?.forbidden?.filter((text) => text !== target);
  event.target.reset();
  $("term").focus();
  changeTerms(() => {
    terms.delete(source); // so that it is listed first
    terms.set(source, forbidden?.length ? { targets: [target], forbidden } : target);
  });
};

$("clear").onclick = () => confirm(say().confirmClear) && changeTerms(() => terms.clear());
$("load").onclick = () => $("glossary-file").click();

$("glossary-file").onchange = reporting(async ({ target: input }) => {
  const form = formOf({ file: input.files[0], langs: langs() });
  input.value = "";
  const answer = await ask("api/glossary/read", form);
  changeTerms(() => Object.entries(answer.terms).forEach(([source, value]) => terms.set(source, value)));
});

$("download").onclick = reporting(async () => {
  const format = $("format").value;
  const response = await request("api/glossary/write", { langs: langs(), terms: Object.fromEntries(terms), format });
  downloadLink(await response.blob(), `glossary.${langs()}.${format}`).click();
});

// Documents

async function translateDocument(file) {
  const state = element("span", { className: "note" }, say().queued);
  const bar = element("progress", { ariaLabel: file.name });
  const row = element("li", {}, file.name, " ", state, bar);
  $("documents").prepend(row);
  const [source_lang, target_lang] = langs().split("-");
  try {
    const form = formOf({ file, source_lang, target_lang, terms: JSON.stringify(Object.fromEntries(terms)) });
    const { document_id: id, document_key } = await ask("v2/document", form);
    let status;
    do {
      status = await ask(`v2/document/${id}`, { document_key }); // the server waits a moment before it answers
      if (status.texts_total) {
        Object.assign(bar, { max: status.texts_total, value: status.texts_done });
        state.textContent = say().progress(status.texts_done, status.texts_total);
      }
    } while (["queued", "translating"].includes(status.status));
    const blob = await (await request(`v2/document/${id}/result`, { document_key })).blob();
    const link = downloadLink(blob, file.name.replace(/\.[^.]*$/, `.${target_lang}$&`));
    const issues = status.issues.map((one) => element("li", { className: "issue" }, say().line(one.line) + issueText(one)));
    state.textContent = say().documentIssues(status.issue_count);
    row.replaceChildren(link, " ", state, element("ul", {}, ...issues));
    link.click();
  } catch (error) {
    row.replaceChildren(file.name, element("div", { className: "issue" }, error.message));
  }
}

$("choose").onclick = () => $("document-file").click();

$("document-file").onchange = ({ target: input }) => {
  [...input.files].forEach(translateDocument);
  input.value = "";
};

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("dragging", type === "dragover");
    if (type === "drop") [...event.dataTransfer.files].forEach(translateDocument);
  });
}

// The page as a whole

function showWording() {
  document.documentElement.lang = language;
  for (const [field, property] of [["text", "textContent"], ["label", "ariaLabel"], ["placeholder", "placeholder"]]) {
    for (const node of document.querySelectorAll(`[data-${field}]`)) node[property] = say()[node.dataset[field]];
  }
  $("language").textContent = say().otherLanguage;
  const chosen = langs() || stored("pair");
  fill($("pair"), models.map((m) => new Option(m.names[language].join(" → "), m.langs, false, m.langs === chosen)));
  showTerms();
  showTranslation();
}

function usePair() {
  store("pair", langs());
  const [source, target] = langs().split("-").map((code) => code.replace("_", "-"));
  $("source").lang = $("backdrop").lang = source;
  $("target").lang = target;
  terms = new Map(stored(`terms.${langs()}`));
  known.clear();
  showTerms();
  translate();
}

const connect = reporting(async () => {
  const answer = await ask("api/models");
  models = answer.models;
  $("document-file").accept = answer.document_suffixes.map((suffix) => `.${suffix}`).join();
  $("key-form").hidden = true;
  showWording();
  usePair();
});

$("pair").onchange = usePair;
addEventListener("storage", (event) => event.key === `termnmt.terms.${langs()}` && usePair()); // from another tab

$("language").onclick = () => {
  store("language", (language = language === "en" ? "zh" : "en"));
  showWording();
};

$("key-form").onsubmit = (event) => {
  event.preventDefault();
  key = $("key").value.trim();
  connect();
};

showWording();
connect();
