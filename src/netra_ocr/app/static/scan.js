// The scan with the outlines of its blocks and lines, and the box that the user draws on it to add text.

// In pixels of the scan.
const BLOCK_OUTLINE_PADDING = 4;
const BLOCK_OUTLINE_RADIUS = 6;
// In pixels of the screen. A shorter drag is a click.
const MIN_DRAG_DISTANCE = 6;
const ZOOM_LEVELS = [1, 1.5, 2, 3, 4];

let pageImage = null;
let zoomIndex = 0;

// Despite `touch-action: none`, Chromium takes a quick drag for a fling, and then drops the next tap.
const scanPane = createElement("div", { class: "scan-pane", ontouchmove: (event) => isDrawing() && event.preventDefault() });
const drawButton = createButton("Add missed text", "Add missed text", () => setDrawing(!isDrawing()), { "aria-pressed": "false" });
const drawHint = createElement("span", { class: "hint", role: "status" });
const scanColumn = createElement(
  "div",
  { class: "scan-column" },
  createElement("div", { class: "scan-toolbar" }, drawButton, drawHint, createButton("−", "Zoom out", () => zoom(-1)), createButton("+", "Zoom in", () => zoom(1))),
  scanPane,
);

// A mouse can always draw. A finger scrolls, unless this mode is on.
function isDrawing() {
  return scanPane.classList.contains("drawing");
}

function setDrawing(isOn) {
  scanPane.classList.toggle("drawing", isOn);
  drawButton.setAttribute("aria-pressed", isOn);
  drawHint.textContent = isOn ? "Drag a box around it." : "";
}

function zoom(offset) {
  const previousZoom = ZOOM_LEVELS[zoomIndex];
  zoomIndex = Math.max(0, Math.min(zoomIndex + offset, ZOOM_LEVELS.length - 1));
  const ratio = ZOOM_LEVELS[zoomIndex] / previousZoom;
  const { scrollLeft, scrollTop, clientWidth, clientHeight } = scanPane;
  scanPane.style.setProperty("--zoom", ZOOM_LEVELS[zoomIndex]);
  scanPane.scrollTo((scrollLeft + clientWidth / 2) * ratio - clientWidth / 2, (scrollTop + clientHeight / 2) * ratio - clientHeight / 2);
}

function getRectAttributes([left, top, right, bottom], padding = 0) {
  return { x: left - padding, y: top - padding, width: right - left + 2 * padding, height: bottom - top + 2 * padding };
}

async function addRegion(pageId, box, outline) {
  setDrawing(false);
  outline.classList.add("busy");
  drawHint.textContent = "Recognizing…";
  mode = "Text";
  await dispatchEdit("region", { target_page: pageId, box, model: modelSelect.value });
  outline.remove();
  drawHint.textContent = "";
}

// `layer` has the coordinates of the source image, whatever the page's rotation.
function startDrag(start, layer, pageId) {
  if (start.button !== 0 || (start.pointerType === "touch" && !isDrawing())) return;
  const toPage = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(layer.getScreenCTM().inverse());
  const origin = toPage(start);
  const outline = createElement("rect", { class: "drawn-box" });
  const controller = new AbortController();
  const listen = (type, listener) => addEventListener(type, listener, { signal: controller.signal });
  const cancel = () => {
    controller.abort();
    outline.remove();
  };
  let box = null;
  listen("pointermove", (event) => {
    if (!box && Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < MIN_DRAG_DISTANCE) return;
    const { x, y } = toPage(event);
    box = [Math.min(origin.x, x), Math.min(origin.y, y), Math.max(origin.x, x), Math.max(origin.y, y)];
    for (const [name, value] of Object.entries(getRectAttributes(box))) outline.setAttribute(name, value);
    if (outline.isConnected) return;
    layer.append(outline);
    // The click that ends the drag then selects no block.
    layer.ownerSVGElement.setPointerCapture(event.pointerId);
  });
  listen("pointerup", () => {
    controller.abort();
    if (box) addRegion(pageId, box, outline);
  });
  listen("pointercancel", cancel);
  listen("keydown", ({ key }) => key === "Escape" && cancel());
}

async function selectOnScan(event, block) {
  const line = event.target.dataset.line;
  if (mode !== "Text") await setMode("Text");
  select({ block, line });
  // On a phone, the focus would cover the page with the keyboard.
  if (event.pointerType !== "touch") focusSelection();
}

function renderBlockOutline({ id, type, bbox, lines }) {
  const outline = createElement("rect", { ...getRectAttributes(bbox, BLOCK_OUTLINE_PADDING), rx: BLOCK_OUTLINE_RADIUS });
  const polygons = lines.map((line, index) => createElement("polygon", { points: line.quad.join(" "), "data-line": index }));
  const marks = lines.flatMap(({ quad, marks }) => {
    const fieldKey = getFieldKey({ target_page: view.page.id, block: id, quad });
    return marks.map((mark) => createElement("rect", { class: "mark", "data-field": fieldKey, ...getRectAttributes(mark.bbox) }));
  });
  return createElement("g", { class: type, "data-block": id, onclick: (event) => selectOnScan(event, id) }, outline, polygons, marks);
}

async function renderScan() {
  const { page, blocks } = view;
  const { width, height, rotation, source, warnings } = page;
  const key = getPageKey(view);
  if (pageImage?.key !== key) {
    const reply = sendAction({ action: "image", document: documentId, page_id: page.id });
    pageImage = { key, reply, element: createElement("image", { width, height }) };
    scanPane.scrollTop = 0;
  }
  const { reply, element: image } = pageImage;
  const [displayWidth, displayHeight] = rotation % 180 ? [height, width] : [width, height];
  const transform = `translate(${displayWidth / 2} ${displayHeight / 2}) rotate(${-rotation}) translate(${-width / 2} ${-height / 2})`;
  // Text that was added inside a figure must be above it, to receive clicks.
  const { figures = [], others = [] } = Object.groupBy(blocks, (block) => (block.type === "figure" ? "figures" : "others"));
  const layer = createElement("g", { transform }, image, [...figures, ...others].map(renderBlockOutline));
  const onpointerdown = (event) => startDrag(event, layer, page.id);
  scanPane.replaceChildren(
    ...warnings.map((warning) => createElement("p", { class: "warning", role: "note" }, warning)),
    page.has_scan ? "" : createElement("p", { class: "warning" }, `Add ${source || "the scan"} to see it here.`),
    createElement("svg", { viewBox: `0 0 ${displayWidth} ${displayHeight}`, role: "img", "aria-label": "The page", onpointerdown }, layer),
  );
  select(selection, false);
  const { image: dataUri, error } = await reply;
  if (dataUri && !image.hasAttribute("href")) image.setAttribute("href", dataUri);
  if (error && layer.isConnected) {
    scanPane.prepend(createAlert(error));
    pageImage = null;
  }
}
