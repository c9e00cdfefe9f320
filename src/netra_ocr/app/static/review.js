// The Review mode: the unchecked lines of all pages, from the least confident. The list grows as the user nears its end.

// More lines are requested when at most this many follow the focused one.
const REVIEW_PREFETCH_COUNT = 5;

const reviewStatus = createElement("b", { role: "status" });
const reviewHeader = createElement(
  "div",
  { class: "review-header", lang: "en" },
  reviewStatus,
  createElement("span", { class: "hint" }, "Correct the line or leave it, then press Enter. ↓ skips it, and ↑ goes back."),
);
const reviewList = createElement("div");
const moreLinesButton = createButton("More lines", "More lines", () => extendReview(), { lang: "en" });
let isExtendingReview = false;

function renderReviewStatus() {
  const { unchecked = 0, low_confidence: lowConfidenceCount = 0 } = view.review ?? {};
  const isReading = Boolean(view.queued || uploads.length);
  let status;
  if (lowConfidenceCount) status = `${formatCount(lowConfidenceCount, "doubtful line")} left, of ${unchecked.toLocaleString("en")} unchecked.`;
  else if (unchecked) status = `No doubtful lines ${isReading ? "so far" : "left"}. ${formatCount(unchecked, "other line")} unchecked.`;
  else status = isReading ? "No lines left so far." : "Every line has been checked.";
  if (isReading) status += " More pages are to come.";
  if (reviewStatus.textContent !== status) reviewStatus.textContent = status;
  moreLinesButton.hidden = unchecked <= listUncheckedItems().length;
}

function listUncheckedItems() {
  return [...reviewList.children].filter((item) => !item.querySelector(".checked"));
}

async function showOnScan({ target_page: pageId, block, line }) {
  if (pageId !== view.page?.id) await requestView("view", { page_id: pageId });
  if (mode !== "Review" || pageId !== view.page?.id) return;
  selection = { block, line };
  if (pageImage?.key === getPageKey(view)) select(selection);
  else await renderScan();
}

function renderReviewLine({ target, page, text, confidence, crop, marks }) {
  const onfocus = () => {
    showOnScan(target);
    const items = [...reviewList.children];
    if (items.length - 1 - items.indexOf(item) <= REVIEW_PREFETCH_COUNT && !moreLinesButton.hidden) extendReview();
  };
  const wrapper = createTextField("line", target, { text, marks }, { onfocus });
  const field = wrapper.querySelector("textarea");
  setCaretOffset(field, marks[0]?.end ?? Infinity);
  const confirmLine = () => {
    field.confirm();
    // A tap moves on without opening a phone's keyboard.
    const nextButton = item.nextElementSibling?.querySelector("button");
    nextButton?.focus({ preventScroll: true });
    if (nextButton) scrollIntoPane(textPane, item.nextElementSibling);
  };
  const highlights = marks.map(({ fractions: [start, end] }) => createElement("i", { style: `left: ${100 * start}%; width: ${100 * (end - start)}%` }));
  const item = createElement(
    "article",
    { class: "review" },
    createElement(
      "div",
      { class: "block-toolbar", lang: "en" },
      `Page ${page + 1} · ${Math.floor(100 * confidence)}% confidence`,
      createElement("span", {}, createButton("✓ Right", "Confirm", confirmLine, { tabindex: -1, onfocus })),
    ),
    crop && createElement("div", { class: "line-image" }, createElement("img", { alt: "", src: crop }), highlights),
    wrapper,
  );
  item.target = target;
  return item;
}

// Appends the next lines. With `shouldReorder`, they replace the untouched lines below the focus, since new pages may
// have less confident ones.
function extendReview(shouldReorder = false) {
  if (isExtendingReview && !shouldReorder) return null;
  isExtendingReview = true;
  const requestedDocumentId = documentId;
  const listItemsToReplace = () => {
    const items = [...reviewList.children];
    const focusedIndex = items.findIndex((item) => item.contains(document.activeElement));
    return shouldReorder ? items.slice(focusedIndex + 1).filter((item) => !item.querySelector(".checked, .pending")) : [];
  };
  return enqueue(async () => {
    const replaced = listItemsToReplace();
    const listed = listUncheckedItems().filter((item) => !replaced.includes(item)).map((item) => item.target);
    const { lines, error } = await sendAction({ action: "review", document: requestedDocumentId, listed });
    isExtendingReview = false;
    if (mode !== "Review" || requestedDocumentId !== documentId) return;
    if (error) {
      errorAlert.textContent = error;
      return;
    }
    // The focus may have moved during the request.
    for (const item of listItemsToReplace()) if (replaced.includes(item)) item.remove();
    const oldFields = listFields();
    const listedKeys = new Set(oldFields.map((field) => field.dataset.key));
    reviewList.append(...lines.filter(({ target }) => !listedKeys.has(getFieldKey(target))).map(renderReviewLine));
    renderToolbar();
    const active = document.activeElement;
    const hasFinishedList = active === oldFields.at(-1) && !isUnchecked(active) && !active.hasTyping;
    if (hasFinishedList || active === textPane || active === moreLinesButton) focusField(listFields()[oldFields.length]);
  });
}

async function renderReview() {
  reviewList.replaceChildren();
  textPane.replaceChildren(reviewHeader, reviewList, moreLinesButton);
  textPane.focus({ preventScroll: true });
  await extendReview(true);
}
