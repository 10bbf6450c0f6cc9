// The state: values that the gradebook has confirmed, overlaid by this grader's pending edits.
// Each edit is written to localStorage at once. A served page posts it and then deletes it; an
// exported page keeps it for the download. gradebook/merging.py merges both.

const SYNC_INTERVAL_MS = 2000;

const data = JSON.parse(document.getElementById("data").textContent);
const storagePrefix = `missingkit-review/${data.scope}/`;
const tokenKey = `missingkit-review-token/${data.scope}`;
const downloadKey = `missingkit-review-download/${data.scope}`;
const pageToken = new URLSearchParams(location.search).get("token");
const pageSession = data.session ?? createId();
const sessions = new Map(); // by target, where it is not the page's session
const pendingEdits = new Map(); // by "SESSION/TARGET"
const sync = { isActive: false, error: "", hasStorage: true, lastTime: 0, lastResponse: "" };
let state = data.state;

function createId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function accessStorage(callback) {
  try {
    return callback(localStorage);
  } catch {
    sync.hasStorage = false; // disabled or full
  }
}

// Return JSON with sorted keys, so that equal values have equal text.
function serializeValue(value) {
  const sortKeys = (_, part) =>
    part?.constructor === Object ? Object.fromEntries(Object.entries(part).sort()) : part;
  return JSON.stringify(value, sortKeys);
}

const areEqual = (first, second) => serializeValue(first) === serializeValue(second);
const getSession = (target) => sessions.get(target) ?? pageSession;
const getEditKey = (target) => `${getSession(target)}/${target}`;
const getAssessment = (id) => pendingEdits.get(getEditKey(id))?.after ?? state.assessments[id];

function getItems(question) {
  const items = new Map(state.items[question.key]);
  const edits = [...pendingEdits.values()].filter((edit) => edit.kind === "item");
  for (const edit of edits.sort((first, second) => first.target.localeCompare(second.target))) {
    const isCurrent = edit.question === question.key && edit.session === getSession(edit.target);
    if (isCurrent) items.set(edit.target, edit.after);
  }
  return items;
}

const listItems = (question) => [...getItems(question)].filter(([, item]) => !item.is_deleted);

function getValue(question, { kind, target }) {
  return kind === "item" ? (getItems(question).get(target) ?? null) : getAssessment(target);
}

function computeTotal(question, assessment) {
  const total = listItems(question).reduce(
    (sum, [id, item]) => sum + item.points * (assessment.proportions[id] ?? 0),
    0,
  );
  return Math.min(Math.max(total, 0), question.max_score);
}

// `change` has `kind`, `target` and `after`, and for an answer its `digest`.
function stageEdit(question, change) {
  const key = getEditKey(change.target);
  const previous = pendingEdits.get(key);
  sync.lastTime = Math.max(Date.now(), sync.lastTime + 1);
  const edit = {
    ...previous,
    ...change,
    before: previous ? previous.before : getValue(question, change),
    session: getSession(change.target),
    grader: data.grader,
    timestamp: new Date(sync.lastTime).toISOString(),
    question: question.key,
    max_score: question.max_score,
  };
  pendingEdits.set(key, edit);
  accessStorage((storage) => storage.setItem(storagePrefix + key, JSON.stringify(edit)));
}

function loadStoredEdit(storageKey, json) {
  if (!storageKey?.startsWith(storagePrefix) || !json) return;
  const edit = JSON.parse(json);
  pendingEdits.set(storageKey.slice(storagePrefix.length), edit);
  sync.lastTime = Math.max(sync.lastTime, Date.parse(edit.timestamp));
  if (data.is_exported && isResumable(edit)) sessions.set(edit.target, edit.session);
}

// Return whether an edit from an earlier export applies to this page's values as well.
function isResumable({ kind, question: key, target, digest, before }) {
  const question = data.questions.find((each) => each.key === key);
  if (!question) return false;
  if (kind === "item") return areEqual(new Map(state.items[key]).get(target) ?? null, before);
  const isSameAnswer = question.answers.some((each) => each.id === target && each.digest === digest);
  return isSameAnswer && areEqual(state.assessments[target], before);
}

async function sendRequest(path, ids = [], options = {}) {
  // After a restart of the server, the tab that it opens passes the new token to the others.
  const token = accessStorage((storage) => storage.getItem(tokenKey)) ?? pageToken;
  const query = new URLSearchParams([["token", token], ...ids.map((id) => ["id", id])]);
  const response = await fetch(`${path}?${query}`, options).catch(() => {
    throw new Error("The server has stopped. Run `missingkit review` again.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

// Post the pending edits, and receive the current state.
async function synchronizeState() {
  if (data.is_exported || sync.isActive) return;
  sync.isActive = true;
  const sent = new Map(pendingEdits);
  try {
    const body = JSON.stringify([...sent.values()]);
    const text = await sendRequest("edits", [], { method: "POST", body });
    const isUnchanged = text === sync.lastResponse && !sent.size;
    Object.assign(sync, { error: "", lastResponse: text });
    if (!isUnchanged) receiveResponse(sent, JSON.parse(text));
  } catch (error) {
    sync.error = error.message;
  }
  sync.isActive = false;
  renderStatus();
  const hasNewEdits = [...pendingEdits].some(([key, edit]) => sent.get(key) !== edit);
  if (hasNewEdits && !sync.error) synchronizeState();
}

function receiveResponse(sent, response) {
  state = response.state;
  for (const question of data.questions) question.max_score = state.max_scores[question.key];
  const rejections = [];
  for (const [key, edit] of sent) {
    const outcome = response.outcomes[key];
    if (outcome === "deferred") {
      sync.error = "A submission has changed. Run `missingkit grade` to save its score.";
    } else if (pendingEdits.get(key) === edit) {
      pendingEdits.delete(key);
      accessStorage((storage) => {
        const stored = JSON.parse(storage.getItem(storagePrefix + key));
        if (stored?.timestamp === edit.timestamp) storage.removeItem(storagePrefix + key);
      });
      if (outcome !== "applied" && outcome !== "duplicate") {
        sessions.set(edit.target, createId()); // so that a later edit keeps the stored conflict
        rejections.push({ edit, outcome });
      }
    }
  }
  if (rejections.length) reportRejection(rejections[0]);
  renderPage();
}

async function loadFragments(ids) {
  const missing = ids.filter((id) => !(id in data.fragments));
  if (missing.length) Object.assign(data.fragments, JSON.parse(await sendRequest("fragments", missing)));
}

function downloadEdits() {
  const edits = [...pendingEdits.values()];
  const getSortKey = (edit) => edit.target + edit.timestamp;
  edits.sort((first, second) => getSortKey(first).localeCompare(getSortKey(second)));
  const content = { format: "missingkit-review-1", homework: data.homework, edits };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(content)], { type: "application/json" }));
  link.download = `${data.homework}-${data.grader}.json`;
  link.click();
  accessStorage((storage) => storage.setItem(downloadKey, sync.lastTime));
  renderStatus();
}

function startStore() {
  accessStorage((storage) => {
    const entries = Object.entries(storage).filter(([key]) => key.startsWith(storagePrefix));
    const getTime = ([, json]) => Date.parse(JSON.parse(json).timestamp);
    entries.sort((first, second) => getTime(first) - getTime(second));
    for (const entry of entries) loadStoredEdit(...entry);
    if (!data.is_exported) storage.setItem(tokenKey, pageToken);
  });
  addEventListener("beforeunload", (event) => {
    if (pendingEdits.size && !sync.hasStorage) event.preventDefault();
  });
  if (data.is_exported) {
    addEventListener("storage", (event) => {
      loadStoredEdit(event.key, event.newValue);
      renderPage();
    });
  } else {
    addEventListener("focus", synchronizeState);
    setInterval(() => {
      if (!document.hidden || pendingEdits.size) synchronizeState();
    }, SYNC_INTERVAL_MS);
    synchronizeState();
  }
}
