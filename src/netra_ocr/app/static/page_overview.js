// The Pages mode: a thumbnail of each page, to open, reorder and remove pages.

const PAGE_DRAG_TYPE = "application/x-netra-page";

const pageOverview = createElement("ol", { class: "page-overview", tabindex: -1 });
// Data URIs by page ID.
const thumbnails = new Map();
// Thumbnails are requested one at a time, so that they do not delay edits.
let lastThumbnailRequest = Promise.resolve();

async function loadThumbnail(image) {
  const { page: pageId } = image.dataset;
  if (!image.isConnected || !image.isVisible) return;
  if (!thumbnails.has(pageId)) {
    const reply = await sendAction({ action: "image", document: documentId, page_id: pageId, is_thumbnail: true });
    if (!reply.image) return;
    thumbnails.set(pageId, reply.image);
  }
  image.src = thumbnails.get(pageId);
}

const thumbnailObserver = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    target.isVisible = isIntersecting;
    if (isIntersecting && !target.src) lastThumbnailRequest = lastThumbnailRequest.then(() => loadThumbnail(target));
  }
});

function movePage(pageId, index) {
  return dispatchEdit("move_page", { target_page: pageId, index });
}

function renderPageCard({ id, source, source_page: sourcePage, has_scan: hasScan, excerpt }, index) {
  const getKey = (name) => ({ "data-key": `${id} ${name}` });
  const image = hasScan && createElement("img", { alt: "", draggable: "false", src: thumbnails.get(id), "data-page": id });
  if (image) thumbnailObserver.observe(image);
  const openPage = () => {
    mode = "Text";
    goToPage(index);
  };
  const onchange = ({ target }) => {
    if (target.value) movePage(id, Math.round(target.value) - 1);
  };
  const ondragover = (event) => event.dataTransfer.types.includes(PAGE_DRAG_TYPE) && event.preventDefault();
  const ondrop = (event) => {
    const pageId = event.dataTransfer.getData(PAGE_DRAG_TYPE);
    if (pageId) movePage(pageId, index);
  };
  const caption = `p. ${sourcePage + 1} of ${source || "a file"}`;
  return createElement(
    "li",
    { draggable: "true", ondragstart: (event) => event.dataTransfer.setData(PAGE_DRAG_TYPE, id), ondragover, ondrop },
    createButton(image || excerpt, `Open page ${index + 1}`, openPage, { class: "thumbnail", ...getKey("open") }),
    createElement("span", { class: "hint", title: caption }, caption),
    createElement(
      "div",
      { class: "block-toolbar" },
      createButton("←", `Move page ${index + 1} earlier`, () => movePage(id, index - 1), getKey("earlier")),
      createElement("input", { type: "number", min: 1, value: index + 1, "aria-label": `Position of page ${index + 1}`, onchange, ...getKey("position") }),
      createButton("→", `Move page ${index + 1} later`, () => movePage(id, index + 1), getKey("later")),
      createRemoveButton(`Remove page ${index + 1}`, () => dispatchEdit("remove_page", { target_page: id }), getKey("remove")),
    ),
  );
}

async function renderPageOverview() {
  const { summaries, error } = await enqueue(() => sendAction({ action: "summaries", document: documentId }));
  if (error) errorAlert.textContent = error;
  if (error || mode !== "Pages") return;
  const cards = [...pageOverview.children];
  const isAppended = summaries.length > cards.length && cards.every((card, index) => card.pageId === summaries[index].id);
  const firstIndex = isAppended ? cards.length : 0;
  const focusedIndex = cards.findIndex((card) => card.contains(document.activeElement));
  if (!isAppended) thumbnailObserver.disconnect();
  const newCards = summaries.slice(firstIndex).map((summary, index) => Object.assign(renderPageCard(summary, firstIndex + index), { pageId: summary.id }));
  if (isAppended) pageOverview.append(...newCards);
  else if (!replaceKeepingFocus(pageOverview, newCards)) (newCards[focusedIndex] ?? newCards.at(-1))?.firstChild.focus();
}
