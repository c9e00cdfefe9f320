// A draft is a correction that the server has not acknowledged. It is written to localStorage on each keystroke, and
// is deleted only when it has been saved or the user discards it. It names its own document, page, block and line.

const DRAFT_PREFIX = "netraDraft.";
const SAVE_DELAY_MS = 500;
const RETRY_DELAY_MS = 2000;
const SAVE_TIMEOUT_MS = 15000;

// By storage key. Each value has the `request` to send, the document's `title`, and the last `failure` if any.
const drafts = new Map();
const draftAlerts = createElement("div", { class: "drafts" });
let saveTimer;

function getFieldKey({ target_page: pageId, block, quad, row, column }) {
  return [pageId, block, quad ?? [row, column]].join(" ");
}

function findDraft(fieldKey) {
  return [...drafts.values()].findLast((draft) => getFieldKey(draft.request) === fieldKey);
}

function countDrafts(documentId) {
  return [...drafts.values()].filter((draft) => draft.request.document === documentId).length;
}

function storeDraft({ storageKey, request, title }) {
  localStorage.setItem(storageKey, JSON.stringify({ request, title }));
}

function deleteDraft(draft) {
  drafts.delete(draft.storageKey);
  localStorage.removeItem(draft.storageKey);
}

// `savedText` is the text that the user corrected. The server rejects the request if it has any other.
function recordDraft(request, savedText, title) {
  const draft = findDraft(getFieldKey(request)) ?? { storageKey: DRAFT_PREFIX + createRandomId(), title };
  draft.request = { ...request, expected: draft.request?.expected ?? [savedText] };
  draft.isRejected = false;
  draft.isRestored = false;
  drafts.set(draft.storageKey, draft);
  scheduleSave(SAVE_DELAY_MS);
  renderSaveState();
  storeDraft(draft);
}

function scheduleSave(delayMs) {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(saveDrafts, delayMs);
}

function sendDraft(draft, options) {
  const { request } = draft;
  // If the reply is lost, the server may hold this text when the next one is sent.
  if (!request.expected.includes(request.text)) {
    request.expected.push(request.text);
    storeDraft(draft);
  }
  return sendAction(request, options);
}

async function saveDraft(draft) {
  const { request } = draft;
  const reply = await sendDraft(draft, { signal: AbortSignal.timeout(SAVE_TIMEOUT_MS) });
  if (!drafts.has(draft.storageKey)) return;
  const isUnchanged = draft.request === request;
  draft.failure = reply.error ? reply : null;
  draft.isRejected = Boolean(reply.error) && !reply.retry && isUnchanged;
  if (reply.retry) scheduleSave(RETRY_DELAY_MS);
  if (reply.error) return;
  markSaved(getFieldKey(request), request.text);
  if (request.document === documentId) Object.assign(view, reply);
  if (isUnchanged) {
    deleteDraft(draft);
  } else {
    draft.request.expected = [request.text];
    storeDraft(draft);
  }
}

function saveDrafts() {
  return enqueue(async () => {
    for (const draft of [...drafts.values()]) {
      if (!draft.isRejected && drafts.has(draft.storageKey)) await saveDraft(draft);
    }
    renderToolbar();
  });
}

function renderDraftAlert(draft) {
  const overwrite = () => {
    draft.request.expected = [draft.failure.current];
    draft.isRejected = false;
    dispatchAction("view");
  };
  const discard = () => {
    deleteDraft(draft);
    dispatchAction("view");
  };
  const alert = createAlert(
    `Not saved in ${draft.title}: `,
    createElement("q", { lang: "km" }, draft.request.text),
    ` ${draft.failure.error}`,
    draft.failure.retry && " Retrying…",
    "current" in draft.failure && createButton("Overwrite", "Overwrite", overwrite),
    createButton("Discard", "Discard", discard),
  );
  alert.dataset.draft = draft.storageKey;
  return alert;
}

function renderDraftAlerts() {
  updateChildren(draftAlerts, [...drafts.values()].filter((draft) => draft.failure).map(renderDraftAlert));
}

// Takes over the drafts of tabs that were closed or reloaded.
function restoreDrafts() {
  for (const [storageKey, value] of Object.entries(localStorage)) {
    if (storageKey.startsWith(DRAFT_PREFIX)) drafts.set(storageKey, { ...JSON.parse(value), storageKey, isRestored: true });
  }
}

// A change from another tab shows that it is still open, and that it handles that draft.
addEventListener("storage", ({ key }) => {
  if (!drafts.get(key)?.isRestored) return;
  drafts.delete(key);
  renderSaveState();
});

// A keepalive request outlives the tab, so the text reaches the server even if this browser never returns.
addEventListener("pagehide", () => {
  for (const draft of drafts.values()) {
    if (!draft.isRejected) sendDraft(draft, { keepalive: true });
  }
});
