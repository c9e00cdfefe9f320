// The document's toolbar: navigation, modes, history, copying and downloads.

const MODES = ["Text", "Review", "Pages"];

// Counts from the last request, so that rapid clicks add up.
let requestedPageIndex = null;

async function goToPage(index) {
  const page = Math.max(0, Math.min(index, view.pages - 1));
  requestedPageIndex = page;
  selection = null;
  mode = "Text";
  await dispatchAction("view", { page, page_id: null });
  if (requestedPageIndex === page) requestedPageIndex = null;
}

function goToAdjacentPage(offset) {
  return goToPage((requestedPageIndex ?? view.page.index) + offset);
}

function listCopyItems() {
  return [
    { label: "Copy this page", run: () => copyDocumentText({ target_page: view.page.id }, "page") },
    { label: "Copy the whole document", run: () => copyDocumentText({}, "document") },
  ];
}

async function downloadSelectedFormat() {
  if (downloadButton.ariaBusy) return;
  downloadButton.ariaBusy = true;
  await download(formatSelect.value);
  downloadButton.ariaBusy = null;
}

const previousButton = createButton("‹", "Previous page", () => goToAdjacentPage(-1));
const nextButton = createButton("›", "Next page", () => goToAdjacentPage(1));
const pageInput = createElement("input", { type: "number", min: 1, "aria-label": "Page", onchange: () => goToPage(Math.round(pageInput.value) - 1) });
const pageCountLabel = createElement("span");
const modeButtons = new Map(MODES.map((name) => [name, createButton(name, name, () => setMode(name))]));
const undoButton = createButton("Undo", "Undo", () => stepHistory("undo"));
const redoButton = createButton("Redo", "Redo", () => stepHistory("redo"));
const saveState = createElement("span", { class: "save-state hint", role: "status" });
const copyButton = createMenuButton("Copy", "Copy text", listCopyItems);
const formatSelect = createSelect(Object.entries(props.download_labels), { "aria-label": "Format" });
const downloadButton = createButton("Download", "Download", downloadSelectedFormat, { class: "primary" });
const toolbar = createElement(
  "div",
  { class: "toolbar" },
  createElement("span", { class: "navigation" }, previousButton, pageInput, pageCountLabel, nextButton),
  createElement("span", { class: "history" }, undoButton, redoButton),
  createElement("span", { class: "modes" }, [...modeButtons.values()]),
  saveState,
  createElement("span", { class: "download" }, copyButton, formatSelect, downloadButton),
);

function renderToolbar() {
  const index = view.page?.index ?? 0;
  const hasContent = Boolean(view.pages || view.undo || view.redo);
  const isOpen = hasContent || Boolean(view.queued);
  editor.classList.toggle("open", isOpen);
  documentTitle.textContent = view.title ?? "";
  documentPanel.hidden = !hasContent;
  documentList.hidden = isOpen;
  if (document.activeElement !== pageInput) pageInput.value = view.pages ? index + 1 : 0;
  pageCountLabel.textContent = `of ${view.pages}`;
  for (const control of [pageInput, copyButton, downloadButton, ...modeButtons.values()]) control.disabled = !view.pages;
  previousButton.disabled = index === 0;
  nextButton.disabled = index + 1 >= view.pages;
  for (const [name, button] of modeButtons) button.setAttribute("aria-pressed", mode === name);
  modeButtons.get("Review").dataset.count = view.review?.low_confidence || "";
  renderReviewStatus();
  renderSaveState();
}

function renderSaveState() {
  const documentDrafts = [...drafts.values()].filter((draft) => draft.request.document === documentId);
  if (documentDrafts.some((draft) => draft.failure)) saveState.textContent = "Not saved";
  else saveState.textContent = documentDrafts.length ? "Saving…" : "Saved";
  // A disabled button would lose the focus.
  undoButton.ariaDisabled = !view.undo && !documentDrafts.length;
  redoButton.ariaDisabled = !view.redo || documentDrafts.length > 0;
  undoButton.title = `Undo ${view.undo ?? ""} (Ctrl+Z)`;
  redoButton.title = `Redo ${view.redo ?? ""} (Ctrl+Shift+Z)`;
  renderFieldStates(documentDrafts);
  renderDraftAlerts();
}
