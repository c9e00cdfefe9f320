// Assembles the document editor, and decides which of its panes to render.

// One of `MODES`.
let mode = "Text";
let renderedPageKey = null;
let renderedPageCount = 0;

function getPageKey({ page }) {
  return page ? `${page.id} ${page.has_scan}` : null;
}

function setMode(newMode) {
  mode = newMode;
  return dispatchAction("view");
}

const panes = createElement("div", { class: "panes" }, scanColumn, textPane);
const emptyHint = createElement("p", { class: "card empty hint" });
const documentPanel = createElement("div", { class: "document", hidden: "" }, toolbar, emptyHint, panes, pageOverview);
const editor = createElement(
  "div",
  { class: "editor" },
  uploadPanel,
  progressPanel,
  createElement("div", { class: "alerts", onclick: ({ target }) => target === errorAlert && errorAlert.replaceChildren() }, errorAlert, draftAlerts),
  documentList,
  documentPanel,
  menu,
  toast,
);

// `newSelection` is what the last action created, and gets the focus.
async function renderPanes(newSelection) {
  const isFirstPage = view.pages > 0 && !renderedPageCount;
  if (getPageKey(view) !== renderedPageKey) textPane.scrollTop = 0;
  renderedPageKey = getPageKey(view);
  renderedPageCount = view.pages;
  emptyHint.hidden = Boolean(view.pages);
  emptyHint.textContent = view.queued ? "The first page will appear here." : "This document has no pages. Add some, or use Undo or Redo.";
  panes.hidden = !view.pages || mode === "Pages";
  pageOverview.hidden = !view.pages || mode !== "Pages";
  if (!view.pages) {
    textPane.replaceChildren();
    if (!documentList.hidden) await renderDocumentList();
  } else if (mode === "Pages") {
    textPane.replaceChildren();
    await renderPageOverview();
  } else {
    if (mode === "Text") renderBlocks(newSelection);
    renderSaveState();
    if (isFirstPage) editor.scrollIntoView({ block: "nearest" });
    await Promise.all([renderScan(), mode === "Review" && renderReview()]);
  }
}

// Shows what an upload or recognition has changed.
async function updatePanes(hasUploaded) {
  const hasNewPages = view.pages !== renderedPageCount;
  if (!view.pages || !renderedPageCount || (mode === "Text" && getPageKey(view) !== renderedPageKey)) return renderPanes();
  renderedPageCount = view.pages;
  if (!hasNewPages && !hasUploaded) return null;
  if (mode === "Review") return extendReview(true);
  return mode === "Pages" ? renderPageOverview() : null;
}

function handleShortcut(event) {
  if (!documentPanel.checkVisibility()) return;
  if (event.key === "Escape") setDrawing(false);
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  // A Khmer keyboard layout has no Latin letters, so there the physical key decides.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : { KeyZ: "z", KeyY: "y" }[event.code];
  // While the user types in a field, the browser's own undo reverts single keystrokes.
  if ((letter !== "z" && letter !== "y") || event.target.hasTyping) return;
  event.preventDefault();
  stepHistory(letter === "y" || event.shiftKey ? "redo" : "undo");
}

// Gradio owns the content of `element`, so the editor is its sibling.
element.after(editor);
addEventListener("keydown", handleShortcut);
listenForFiles(editor, addFiles);
storeLaunchToken();
restoreDrafts();
openDocument(documentId);
