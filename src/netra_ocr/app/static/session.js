// The open document. The server holds it, and app/editor_api.py handles these requests.

const POLL_INTERVAL_MS = 300;
const DOWNLOAD_URL_TTL_MS = 60000;

// The server creates the document with the first upload.
let documentId = (sessionStorage.netraDocument ??= createRandomId());
// The last reply of app/views.py.
let view = { pages: 0 };
let pollTimer;

const errorAlert = createAlert();

function requestView(action, details) {
  const requestedDocumentId = documentId;
  return enqueue(async () => {
    if (requestedDocumentId !== documentId) return {};
    const reply = await sendAction({ action, document: documentId, page_id: view.page?.id, page: view.page?.index ?? 0, ...details });
    if (requestedDocumentId !== documentId) return {};
    if ("pages" in reply) {
      if (view.pages && !("title" in reply)) errorAlert.textContent = "This document has been deleted or has expired.";
      view = reply;
      renderToolbar();
      renderProgress();
    }
    clearTimeout(pollTimer);
    if (view.progress) pollTimer = setTimeout(refreshView, reply.error ? RETRY_DELAY_MS : POLL_INTERVAL_MS);
    return reply;
  });
}

// Returns whether the action succeeded.
async function dispatchAction(action, details = {}, shouldRender = true) {
  errorAlert.textContent = "";
  saveDrafts();
  const reply = await requestView(action, details);
  if (reply.error) errorAlert.textContent = reply.error;
  else if (shouldRender) await renderPanes(reply.selection);
  return !reply.error;
}

// A draft refers to a line by its block and to a cell by its indices, which a structural edit would change.
async function dispatchEdit(action, details) {
  if (!(await ensureSaved("change the page"))) return false;
  if (await dispatchAction(action, details)) return true;
  // The cause may be an edit in another tab.
  if (!(await requestView("view")).error) await renderPanes();
  return false;
}

// New pages leave the fields as they are, so that recognition can continue while the user types.
async function refreshView(action = "view") {
  const { error } = await requestView(action);
  if (error) renderProgress();
  else await updatePanes(action === "open");
}

function setDocumentId(id) {
  documentId = id;
  sessionStorage.netraDocument = id;
}

async function openDocument(id) {
  setDocumentId(id);
  view = { pages: 0 };
  selection = null;
  mode = "Text";
  uploadErrors = [];
  wasCanceled = false;
  if (await dispatchAction("open")) return;
  // Uploads must not go to a document that cannot be opened.
  setDocumentId(createRandomId());
  renderToolbar();
  await renderDocumentList();
}

async function closeDocument() {
  abortUploads();
  await dispatchAction("close", {}, false);
  await openDocument(createRandomId());
}

async function ensureSaved(operation) {
  await saveDrafts();
  const draftCount = countDrafts(documentId);
  errorAlert.textContent = draftCount ? `Cannot ${operation} with ${formatCount(draftCount, "unsaved correction")}.` : "";
  return !draftCount;
}

// Returns the reply to a request that needs all corrections, or null after showing why there is none.
async function queryDocument(operation, request) {
  if (!(await ensureSaved(operation))) return null;
  const reply = await sendAction({ document: documentId, ...request });
  errorAlert.textContent = reply.error ?? "";
  return reply.error ? null : reply;
}

async function download(format) {
  const reply = await queryDocument("download", { action: "download", format });
  if (!reply) return;
  const text = atob(reply.content);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  createElement("a", { href, download: reply.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_TTL_MS);
}

// `target` names a page or a block, or is empty for the whole document.
function copyDocumentText(target, description) {
  return copyText(async () => (await queryDocument("copy", { action: "text", ...target }))?.text ?? null, description);
}

// `action` is "undo" or "redo".
async function stepHistory(action) {
  if (!(await ensureSaved(action))) return;
  const description = view[action];
  if (!description || !(await dispatchAction(action))) return;
  showToast(`${action === "undo" ? "Undone" : "Redone"}: ${description}`);
  const block = view.changed_block ?? null;
  if (mode === "Text" && block !== null && block !== selection?.block) select({ block });
}
