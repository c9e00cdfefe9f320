// The drop zone, and the progress of uploads and recognition.

const uploads = [];
let uploadController = new AbortController();
let isUploading = false;
let uploadErrors = [];
let wasCanceled = false;

async function sendUpload({ file, documentId, model }) {
  const { signal } = uploadController;
  const reply = await sendFile("upload", file, { document: documentId, token: sessionToken, model }, signal);
  return signal.aborted ? {} : reply;
}

async function addFiles(files) {
  if (!isUploading) uploadErrors = [];
  wasCanceled = false;
  // Either order gives the same document, but with the JSON first no page is recognized needlessly.
  const groups = Object.groupBy(files, (file) => (file.name.toLowerCase().endsWith(".json") ? "saved" : "scans"));
  for (const file of [...(groups.saved ?? []), ...(groups.scans ?? [])]) {
    uploads.push({ file, documentId, model: modelSelect.value });
  }
  if (isUploading) return;
  isUploading = true;
  while (uploads.length) {
    renderProgress();
    const { error } = await sendUpload(uploads[0]);
    if (error) uploadErrors.push(error);
    uploads.shift();
    await refreshView(error ? "view" : "open").catch(reportError);
  }
  isUploading = false;
}

async function addExample() {
  const file = await fetchExample("page");
  if (file) await addFiles([file]);
  else errorAlert.textContent = CONNECTION_ERROR.error;
}

function abortUploads() {
  uploads.splice(1);
  uploadController.abort();
  uploadController = new AbortController();
}

async function cancelRecognition() {
  abortUploads();
  wasCanceled = await dispatchAction("cancel", {}, false);
  renderProgress();
}

function dismissErrors() {
  uploadErrors = [];
  if (view.errors?.length) dispatchAction("dismiss", {}, false);
  renderProgress();
}

const dropZone = createElement(
  "label",
  { id: "files", class: "drop-zone" },
  createFileInput(props.suffixes, true, addFiles),
  createElement("b", { class: "when-closed" }, "Drop files here, paste an image, or click to choose"),
  createElement("span", { class: "hint when-closed" }, `PDFs, scans or photos, up to ${props.max_upload_mb} MB each, or a saved JSON and its scan`),
  createElement("span", { class: "when-open" }, "+ Add pages"),
);
const modelSelect = createSelect(props.models.map((name) => [name]), { "aria-label": "Model" });
const documentTitle = createElement("h2", { class: "when-open" });
const uploadPanel = createElement(
  "div",
  { class: "upload" },
  documentTitle,
  dropZone,
  createElement(
    "div",
    {},
    createElement("label", {}, createElement("span", { class: "when-closed" }, "Model"), modelSelect),
    createButton("Try an example page", "Try an example page", addExample, { class: "when-closed" }),
    createButton("Close", "Close the document", closeDocument, { class: "when-open" }),
  ),
);
const progressStatus = createElement("p", { role: "status" });
const cancelButton = createButton("Cancel", "Cancel", cancelRecognition);
const resumeButton = createButton("Resume", "Resume", () => refreshView("open"));
const dismissButton = createButton("Dismiss", "Dismiss", dismissErrors);
const progressErrors = createElement("div", { class: "errors" });
const progressPanel = createElement("div", { id: "progress", hidden: "" }, progressStatus, resumeButton, cancelButton, progressErrors, dismissButton);

function renderProgress() {
  const { progress, queued, errors = [] } = view;
  const parts = [];
  if (progress && !wasCanceled) {
    const { name, completed_count: completed, page_count: total } = progress;
    parts.push(createElement("progress", total ? { value: completed, max: total } : {}));
    parts.push(total ? `${completed} of ${formatCount(total, "page")} of ${name}. ` : "Starting. ");
    if (queued > 1) parts.push(`${formatCount(queued - 1, "more file")} queued. `);
  }
  if (uploads.length) parts.push(`Uploading ${uploads[0].file.name}…`);
  resumeButton.hidden = Boolean(parts.length || !queued);
  if (!resumeButton.hidden) parts.push(`Paused, with ${formatCount(queued, "file")} to finish.`);
  cancelButton.hidden = !parts.length;
  if (wasCanceled) parts.push("Stopped. The pages that were read are kept.");
  progressStatus.replaceChildren(...parts);
  const messages = [...uploadErrors, ...errors];
  updateChildren(progressErrors, messages.map((message) => createAlert(message)));
  dismissButton.hidden = !messages.length;
  progressPanel.hidden = !parts.length && !messages.length;
}

// A file that is still in the browser is the only thing that leaving the page would lose.
addEventListener("beforeunload", (event) => {
  if (uploads.length) event.preventDefault();
});
