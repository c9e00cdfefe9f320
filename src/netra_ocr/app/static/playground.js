// The line playground. It shows only the result of the latest input.

const MAX_TYPED_LENGTH = 300;

// A function that returns the image, so that it can be recognized again with other settings.
let loadLine = null;
let lineController = new AbortController();

const lineResult = createElement("div", { id: "line-result", "aria-live": "polite" });

function showPlaceholder(...children) {
  lineResult.replaceChildren(createElement("div", { class: "card empty hint" }, ...children));
}

// On a phone the result is below the inputs.
function revealResult() {
  const { top } = lineResult.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) lineResult.scrollIntoView({ block: "start" });
}

async function recognizeLine(load) {
  loadLine = load;
  lineController.abort();
  lineController = new AbortController();
  const { signal } = lineController;
  lineResult.ariaBusy = true;
  showPlaceholder(createElement("progress"), "Recognizing…");
  revealResult();
  const file = await load();
  const settings = { model: lineModelSelect.value, decoder: decoderSelect.value };
  const { html, text, error } = file ? await sendFile("line", file, settings, signal) : CONNECTION_ERROR;
  if (signal.aborted) return;
  lineResult.ariaBusy = false;
  if (error) {
    lineResult.replaceChildren(createAlert(error));
  } else {
    // app/line_visualization.py has escaped the recognized text.
    lineResult.innerHTML = html;
    if (text) lineResult.querySelector(".statistics").append(createButton("Copy", "Copy the line", () => copyText(() => text, "line")));
  }
  revealResult();
}

function recognizeFiles([file]) {
  if (file) recognizeLine(() => file);
}

function recognizeTypedText(event) {
  event.preventDefault();
  const text = typedInput.value.trim();
  if (text) recognizeLine(() => renderTypedText(text));
}

async function recognizePhoto() {
  try {
    recognizeFiles([await takePhoto(playground)]);
  } catch {
    showToast("No camera is available, or the browser may not use it");
  }
}

function renderExampleButton(name) {
  const image = createElement("img", { alt: "", src: `editor/examples/${name}.png` });
  return createButton(image, `Example: ${name}`, () => recognizeLine(() => fetchExample(name)));
}

const settingAttributes = { onchange: () => loadLine && recognizeLine(loadLine) };
const lineModelSelect = createSelect(props.models.map((name) => [name]), settingAttributes);
const decoderSelect = createSelect(props.decoders.map((name) => [name]), settingAttributes);
const typedInput = createElement("input", { id: "typed-line", type: "text", lang: "km", placeholder: "សួស្តី", maxlength: MAX_TYPED_LENGTH, autocomplete: "off" });
const playground = createElement(
  "div",
  { class: "playground" },
  createElement(
    "div",
    { class: "line-sources" },
    createElement(
      "label",
      { id: "line-picker", class: "drop-zone" },
      createFileInput(props.suffixes, false, recognizeFiles),
      createElement("b", {}, "An image of one line"),
      createElement("span", { class: "hint" }, "Drop it here, paste it, or click to choose"),
    ),
    createButton("Use the camera", "Use the camera", recognizePhoto),
    createElement("div", { class: "examples" }, createElement("span", { class: "hint" }, "Or pick an example"), props.line_examples.map(renderExampleButton)),
    createElement(
      "form",
      { onsubmit: recognizeTypedText },
      createElement("label", { class: "hint", for: "typed-line" }, "Or type a line, to render it and recognize the image"),
      typedInput,
      createElement("button", { class: "primary" }, "Read"),
    ),
    createElement("div", { class: "settings" }, createElement("label", {}, "Model", lineModelSelect), createElement("label", {}, "Decoder", decoderSelect)),
  ),
  lineResult,
  toast,
);

// Gradio owns the content of `element`, so the playground is its sibling.
element.after(playground);
showPlaceholder("Give it one line of text, and see what it reads and how.");
listenForFiles(playground, recognizeFiles);
