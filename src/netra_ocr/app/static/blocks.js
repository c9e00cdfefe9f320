// The Text mode: the page's blocks, each with its toolbar and its fields.

const textPane = createElement("div", { class: "text-pane", lang: "km", tabindex: -1 });

function renderLine(block, index) {
  const line = block.lines[index];
  const target = { target_page: view.page.id, block: block.id, line: index, quad: line.quad };
  const [row, column] = line.cell ?? [];
  const wrapper = createTextField("line", target, line, {
    class: line.review && line.text ? "checked" : null,
    placeholder: line.review === "added" && !line.cell && "Type the text here",
    "data-line": index,
    onfocus: () => select({ block: block.id, line: index, row, column }, false),
  });
  wrapper.classList.toggle("hard-break", line.has_hard_break);
  return wrapper;
}

function renderTable(block) {
  const lineIndicesByCell = Map.groupBy(block.lines.keys(), (index) => block.lines[index].cell?.join(" "));
  const renderCell = ([text, [row, column, rowspan, colspan]]) => {
    const key = `${row} ${column}`;
    const onfocus = () => select({ block: block.id, row, column }, false);
    const fields =
      lineIndicesByCell.get(key)?.map((index) => renderLine(block, index)) ??
      createTextField("cell", { ...getBlockTarget(block), row, column }, { text }, { onfocus });
    const onclick = ({ target }) => target.querySelector(":scope > .field:last-child textarea")?.focus();
    return createElement("td", { rowspan, colspan, "data-cell": key, onclick }, fields);
  };
  const rows = block.cells.map((cells, index) => createElement("tr", { class: index < block.header_row_count && "header" }, cells.map(renderCell)));
  return createElement("div", { class: "table-container" }, createElement("table", {}, rows));
}

function renderBlockBody(block) {
  if (block.type === "table") return renderTable(block);
  if (block.image) return createElement("img", { alt: "Figure", src: `data:image/jpeg;base64,${block.image}` });
  return block.lines.length ? block.lines.map((_, index) => renderLine(block, index)) : createElement("p", {}, block.text);
}

function renderBlock(block, blockIndex) {
  const target = getBlockTarget(block);
  const getKey = (name) => ({ "data-key": `${target.target_page} ${block.id} ${name}` });
  const moveBlock = (offset) => dispatchEdit("move", { ...target, offset });
  const changeType = async ({ target: typeSelect }) => {
    // Without `shape`, since the arrow keys step through the types faster than the block is rendered.
    const details = { ...target, shape: undefined, type: typeSelect.value, model: modelSelect.value };
    if (!(await dispatchEdit("type", details))) typeSelect.value = block.type;
  };
  const types = [...view.types, "table", "figure"].map((type) => [type, type.replace("_", " ")]);
  const blockToolbar = createElement(
    "div",
    { class: "block-toolbar", lang: "en" },
    createElement("b", {}, blockIndex + 1),
    createSelect(types, { "aria-label": "Type", onchange: changeType, ...getKey("type") }, block.type),
    listBlockMenus(block).map(([text, label, listItems]) => createMenuButton(text, label, listItems, getKey(text))),
    createElement(
      "span",
      {},
      block.type !== "figure" && createButton("Copy", "Copy the block", () => copyDocumentText(target, "block"), getKey("copy")),
      createButton("↑", "Move up", () => moveBlock(-1), getKey("up")),
      createButton("↓", "Move down", () => moveBlock(1), getKey("down")),
      createRemoveButton("Remove", () => dispatchEdit("remove", target), getKey("remove")),
    ),
  );
  const selectBlock = () => {
    if (selection?.block !== block.id) select({ block: block.id }, false);
  };
  const onkeydown = (event) => {
    const offset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!offset || !event.altKey || event.target.matches("select")) return;
    event.preventDefault();
    moveBlock(offset);
  };
  const classes = [block.type, block.centred && "centered", block.right_aligned && "right-aligned"].filter(Boolean).join(" ");
  const style = block.type === "list_item" && `--depth: ${block.level - 1}`;
  const attributes = { class: classes, style, tabindex: -1, "data-block": block.id, onfocusin: selectBlock, onkeydown, ...getKey("block") };
  return createElement("article", attributes, blockToolbar, renderBlockBody(block));
}

// The fields are created in the same task as the reply arrives, so no save can make their text stale.
function renderBlocks(newSelection) {
  const placeholder = createElement("p", { class: "hint", lang: "en" }, "No text was found on this page. Draw a box on the scan to add some.");
  const previousSelection = selection;
  const hasKeptFocus = replaceKeepingFocus(textPane, view.blocks.length ? view.blocks.map(renderBlock) : [placeholder]);
  if (newSelection) selection = resolveSelection(newSelection);
  else if (!document.activeElement.matches("textarea")) selection = previousSelection;
  if (newSelection || !hasKeptFocus) {
    textPane.focus({ preventScroll: true });
    focusSelection();
  }
}
