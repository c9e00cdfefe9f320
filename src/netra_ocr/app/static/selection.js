// The selected block and line, which both panes highlight, and the keyboard focus, which survives rendering.

// Has a `block` ID, and may have a `line` index, and a table's `row` and `column`.
let selection = null;

function findSelectedField(block) {
  const { line, row, column } = selection;
  if (row !== undefined) {
    const cell = block.querySelector(`[data-cell="${row} ${column}"]`);
    return cell?.querySelector(`[data-line="${line}"]`) ?? cell?.querySelector("textarea");
  }
  return block.querySelector(`[data-line="${line}"]`);
}

function select(newSelection, shouldScrollText = true) {
  selection = newSelection;
  for (const node of documentPanel.querySelectorAll(".selected")) node.classList.remove("selected");
  if (!selection) return;
  const [outline, block] = [scanPane, textPane].map((pane) => pane.querySelector(`[data-block="${selection.block}"]`));
  const field = block && findSelectedField(block);
  // After an edit of a table, the selected cell may have another line.
  const polygon = outline?.querySelector(`[data-line="${field ? field.dataset.line : selection.line}"]`);
  for (const node of [outline, polygon, block, field]) node?.classList.add("selected");
  if (outline) scrollIntoPane(scanPane, polygon ?? outline);
  if (block && shouldScrollText) scrollIntoPane(textPane, field ?? block);
}

// The server names a new line by its quad, since the line may have joined any block.
function resolveSelection({ quad, ...rest }) {
  if (!quad) return rest;
  for (const block of view.blocks) {
    const line = block.lines.findIndex((other) => other.quad.join() === quad.join());
    if (line >= 0) return { block: block.id, line };
  }
  return null;
}

function focusSelection() {
  const block = selection && textPane.querySelector(`[data-block="${selection.block}"]`);
  if (block) focusField(findSelectedField(block) ?? block);
}

// Replaces the children of `pane`, and moves the focus to the new element with the same `data-key`. Returns false if
// the focus was in `pane` and there is no such element.
function replaceKeepingFocus(pane, children) {
  const previous = pane.contains(document.activeElement) ? document.activeElement : null;
  const { scrollTop } = pane;
  pane.replaceChildren(...children);
  pane.scrollTop = scrollTop;
  if (!previous) return true;
  const node = pane.querySelector(`[data-key="${previous.dataset.key}"]`);
  if (!node) return false;
  node.focus({ preventScroll: true });
  if (node.matches("textarea")) node.setSelectionRange(previous.selectionStart, previous.selectionEnd);
  scrollIntoPane(pane, node);
  return true;
}
