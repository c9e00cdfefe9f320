// The field of a line or of an empty cell. Typing saves after a pause. Enter saves even unchanged text, which confirms it.

// A field that is lower than this many line heights has one row.
const MAX_SINGLE_ROW_HEIGHT = 1.5;

function listFields() {
  return [...textPane.querySelectorAll("textarea")];
}

// The server counts code points, and a field counts UTF-16 code units.
function getCaretOffset(field) {
  return [...field.value.slice(0, field.selectionStart)].length;
}

function setCaretOffset(field, offset) {
  const position = [...field.value].slice(0, offset).join("").length;
  field.setSelectionRange(position, position);
}

// A textarea cannot style its text, so an invisible copy behind it carries the highlights.
function renderMarks(text, marks) {
  const characters = [...text];
  const children = marks.flatMap(({ start, end }, index) => [
    characters.slice(marks[index - 1]?.end ?? 0, start).join(""),
    createElement("mark", {}, characters.slice(start, end).join("")),
  ]);
  return createElement("div", { class: "marks", "aria-hidden": "true" }, children, characters.slice(marks.at(-1).end).join(""));
}

function isUnchecked(field) {
  return !field.matches(".checked, .pending");
}

function focusField(field) {
  field?.focus({ preventScroll: true });
  if (field) scrollIntoPane(textPane, field.closest(".review") ?? field);
}

function focusAdjacentField(field, offset) {
  const fields = listFields();
  // The end of a review leads back to the lines that were skipped.
  const isReviewEnd = mode === "Review" && offset > 0 && moreLinesButton.hidden;
  focusField(fields[fields.indexOf(field) + offset] ?? (isReviewEnd ? fields.find(isUnchecked) : null));
}

// In a table the next field is to the right, and in wrapped text the arrows move the caret.
function canLeaveByArrow(field, offset) {
  if (field.closest("td")) return false;
  const isSingleRow = field.clientHeight < MAX_SINGLE_ROW_HEIGHT * parseFloat(getComputedStyle(field).lineHeight);
  return isSingleRow || field.selectionStart === (offset < 0 ? 0 : field.value.length);
}

function handleFieldKey(event) {
  const field = event.target;
  if (event.isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
  const arrowOffset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === "Enter") {
    event.preventDefault();
    field.confirm();
    focusAdjacentField(field, event.shiftKey ? -1 : 1);
  } else if (arrowOffset && !event.shiftKey && canLeaveByArrow(field, arrowOffset)) {
    event.preventDefault();
    focusAdjacentField(field, arrowOffset);
  }
}

// Returns a wrapper, which holds the field and the highlights of `marks`.
function createTextField(action, target, { text, marks = [] }, attributes) {
  const key = getFieldKey(target);
  const field = createElement("textarea", { rows: 1, spellcheck: "false", "aria-label": "Text", "data-key": key, ...attributes });
  const request = { action, document: documentId, ...target };
  const { title } = view;
  const draft = findDraft(key);
  const highlights = marks.length && !draft ? renderMarks(text, marks) : null;
  // All that is typed between entering and leaving the field is one undo step.
  let editId = createRandomId();
  const recordText = () => {
    highlights?.remove();
    recordDraft({ ...request, text: field.value, edit_id: editId }, field.savedText, title);
  };
  field.savedText = text;
  field.value = draft?.request.text ?? text;
  field.oninput = () => {
    field.hasTyping = true;
    recordText();
  };
  field.confirm = () => {
    field.hasTyping = false;
    recordText();
    saveDrafts();
  };
  field.onblur = () => {
    editId = createRandomId();
    field.hasTyping = false;
    if (findDraft(key)) saveDrafts();
  };
  field.onkeydown = handleFieldKey;
  return createElement("div", { class: "field" }, highlights, field);
}

function markSaved(fieldKey, text) {
  for (const field of textPane.querySelectorAll(`textarea[data-key="${fieldKey}"]`)) {
    field.savedText = text;
    field.classList.add("checked");
  }
  for (const mark of scanPane.querySelectorAll(`[data-field="${fieldKey}"]`)) mark.remove();
}

function renderFieldStates(documentDrafts) {
  const draftsByField = new Map(documentDrafts.map((draft) => [getFieldKey(draft.request), draft]));
  for (const field of listFields()) {
    const draft = draftsByField.get(field.dataset.key);
    field.classList.toggle("pending", Boolean(draft));
    field.classList.toggle("unsaved", Boolean(draft?.failure));
  }
}
