// DOM helpers. Each tab's scripts are concatenated, and Gradio runs them in one scope with `element` and `props`.
// Gradio takes a quoted name of one of `gradio.HTML`'s parameters for an event, which corrupts its configuration.
// Users' text enters the page only as text nodes or as the value of a field.

const SVG_TAGS = new Set(["svg", "g", "image", "rect", "polygon"]);
const TOAST_DURATION_MS = 2500;

function createElement(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function createButton(text, label, onclick, attributes = {}) {
  return createElement("button", { type: "button", title: label, "aria-label": label, onclick, ...attributes }, text);
}

// The second click of a double click would land on the button that has taken this one's position.
function createRemoveButton(label, remove, attributes) {
  let isPending = false;
  const onclick = async (event) => {
    if (event.detail > 1 || isPending) return;
    isPending = true;
    await remove();
    isPending = false;
  };
  return createButton("✕", label, onclick, attributes);
}

// `options` are pairs of a value and its label.
function createSelect(options, attributes, selectedValue) {
  const createOption = ([value, label]) => createElement("option", { value, selected: value === selectedValue }, label ?? value);
  return createElement("select", attributes, options.map(createOption));
}

function createFileInput(suffixes, isMultiple, handleFiles) {
  const onchange = ({ target }) => {
    handleFiles([...target.files]);
    target.value = "";
  };
  return createElement("input", { type: "file", multiple: isMultiple, accept: suffixes.join(), onchange });
}

function createAlert(...children) {
  return createElement("p", { class: "error-message", role: "alert" }, ...children);
}

const toast = createElement("p", { class: "toast", role: "status" });
let toastTimer;

function showToast(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_DURATION_MS);
}

function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Replacing equal children would swallow a click in progress, and make screen readers repeat an alert.
function updateChildren(parent, children) {
  if (parent.innerHTML !== children.map((child) => child.outerHTML).join("")) parent.replaceChildren(...children);
}

// Scrolls only `pane`, and not the window with it.
function scrollIntoPane(pane, node) {
  const paneRect = pane.getBoundingClientRect();
  const nodeRect = node.getBoundingClientRect();
  const paddingTop = parseFloat(getComputedStyle(pane).scrollPaddingTop) || 0;
  const isVisible = nodeRect.top >= paneRect.top + paddingTop && nodeRect.bottom <= paneRect.bottom;
  const fillsPane = nodeRect.top <= paneRect.top && nodeRect.bottom >= paneRect.bottom;
  if (!isVisible && !fillsPane) pane.scrollBy(0, nodeRect.top - paneRect.top - paneRect.height / 4);
  if (nodeRect.right < paneRect.left || nodeRect.left > paneRect.right) pane.scrollBy(nodeRect.left - paneRect.left - paneRect.width / 8, 0);
}

// While `panel` is visible, passes it the files that are dropped or pasted anywhere in the window.
function listenForFiles(panel, handleFiles) {
  addEventListener("dragover", (event) => {
    if (panel.checkVisibility() && event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
  const receiveFiles = (event) => {
    const transfer = event.dataTransfer ?? event.clipboardData;
    // Word processors copy text together with a picture of it.
    const isTextPaste = event.type === "paste" && event.target.matches("textarea, input[type=text]") && transfer.types.includes("text/plain");
    if (!panel.checkVisibility() || !transfer.files.length || isTextPaste) return;
    event.preventDefault();
    handleFiles([...transfer.files]);
  };
  addEventListener("drop", receiveFiles);
  addEventListener("paste", receiveFiles);
}
