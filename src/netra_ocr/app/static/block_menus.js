// The items of a block's menus. They act on the line or the cell in which the cursor last was.

const MAX_LIST_LEVEL = 6;
const SEPARATOR = "";
const SIDE_NAMES = { row: ["above", "below"], column: ["on the left", "on the right"] };

function getBlockTarget(block) {
  return { target_page: view.page.id, block: block.id, shape: block.shape };
}

// Returns the `line`, `offset`, `row` and `column` of the cursor, or null if it has not been in `block`.
function getCursor(block) {
  const field = textPane.querySelector(`[data-block="${block.id}"] textarea.selected`);
  if (!field) return null;
  const [row, column] = field.closest("td")?.dataset.cell.split(" ").map(Number) ?? [];
  return { line: field.dataset.line ? Number(field.dataset.line) : null, offset: getCaretOffset(field), row, column };
}

// The item is enabled if all `conditions` are truthy.
function createEditItem(block, label, action, details, ...conditions) {
  const target = getBlockTarget(block);
  return { label, isEnabled: conditions.every(Boolean), run: () => dispatchEdit(action, { ...target, ...details }) };
}

function listMergeItems(block) {
  const index = view.blocks.findIndex((other) => other.id === block.id);
  const canMerge = (other) => other && other.type !== "figure";
  return [
    createEditItem(block, "Merge with the previous block", "merge", { offset: -1 }, canMerge(view.blocks[index - 1])),
    createEditItem(block, "Merge with the next block", "merge", { offset: 1 }, canMerge(view.blocks[index + 1])),
  ];
}

function createBreakItem(block, cursor) {
  const line = block.lines[cursor?.line];
  const nextLine = line && block.lines[cursor.line + 1];
  const hasNextLine = nextLine && String(nextLine.cell) === String(line.cell);
  const isChecked = Boolean(line?.has_hard_break);
  return { ...createEditItem(block, "Line break after this line", "break", { ...cursor, is_hard: !isChecked }, hasNextLine), isChecked };
}

function listTextItems(block) {
  const cursor = getCursor(block);
  const currentAlignment = block.centred ? "center" : block.right_aligned ? "right" : "left";
  const createAlignmentItem = (alignment) => ({
    ...createEditItem(block, `Align ${alignment}`, "align", { alignment }),
    isChecked: alignment === currentAlignment,
  });
  const listLevelItems = () => [
    createEditItem(block, "Indent", "level", { level: block.level + 1 }, block.level < MAX_LIST_LEVEL),
    createEditItem(block, "Outdent", "level", { level: block.level - 1 }, block.level > 1),
  ];
  return [
    ...(cursor ? [] : ["Click in a line to split there."]),
    createEditItem(block, "Split the block at the cursor", "split", cursor, cursor),
    createBreakItem(block, cursor),
    ...listMergeItems(block),
    SEPARATOR,
    ...(block.type === "list_item" ? listLevelItems() : ["left", "center", "right"].map(createAlignmentItem)),
  ];
}

// Returns the first row and column of the cursor's cell, and the counts that it spans.
function findCellSpan(block, cursor) {
  const [, [row, column, rowCount, columnCount]] = block.cells[cursor.row].find(([, span]) => span[1] === cursor.column);
  return { row: [row, rowCount], column: [column, columnCount] };
}

function getTableSize(block, axis) {
  return axis === "row" ? block.rows.length : block.rows[0].length;
}

// `axis` is "row" or "column".
function listVectorItems(block, axis) {
  const cursor = getCursor(block);
  const [index, count] = cursor ? findCellSpan(block, cursor)[axis] : [];
  const size = getTableSize(block, axis);
  const [before, after] = SIDE_NAMES[axis];
  const createItem = (label, action, details, ...conditions) => createEditItem(block, label, action, { axis, ...details }, cursor, ...conditions);
  const createInsertItem = (side, newIndex) => {
    const item = createItem(`Insert a ${axis} ${side}`, "insert_vector", { index: newIndex });
    const run = async () => {
      if (!(await item.run())) return;
      select({ block: block.id, row: cursor.row, column: cursor.column, [axis]: newIndex });
      focusSelection();
    };
    return { ...item, run };
  };
  return [
    ...(cursor ? [] : ["Click a cell first."]),
    createInsertItem(before, index),
    createInsertItem(after, index + count),
    SEPARATOR,
    createItem(`Merge with the ${axis} ${before}`, "merge_vectors", { index: index - 1 }, index > 0),
    createItem(`Merge with the ${axis} ${after}`, "merge_vectors", { index: index + count - 1 }, index + count < size),
    createItem(`Split the ${axis} at the cursor`, "split_vector", cursor),
    SEPARATOR,
    createItem(`Delete the ${axis}`, "delete_vector", { index }, size > 1),
  ];
}

function listTableItems(block) {
  const cursor = getCursor(block);
  const span = cursor && findCellSpan(block, cursor);
  const getEnd = (axis) => span && span[axis][0] + span[axis][1];
  const createMergeItem = (axis) =>
    createEditItem(block, `Merge with the cell ${SIDE_NAMES[axis][1]}`, "merge_cells", { ...cursor, axis }, span && getEnd(axis) < getTableSize(block, axis));
  const isHeader = Boolean(cursor) && cursor.row < block.header_row_count;
  return [
    ...(cursor ? [] : ["Click a cell to change it."]),
    createMergeItem("column"),
    createMergeItem("row"),
    createEditItem(block, "Unmerge the cell", "unmerge_cell", cursor, span && span.row[1] * span.column[1] > 1),
    createBreakItem(block, cursor),
    SEPARATOR,
    { ...createEditItem(block, "Header row", "header", { count: isHeader ? cursor.row : getEnd("row") }, cursor), isChecked: isHeader },
    createEditItem(block, "Split the table above this row", "split", cursor, cursor?.row > 0),
    ...listMergeItems(block),
  ];
}

// Returns the text, the label and the items of each menu.
function listBlockMenus(block) {
  if (block.type === "figure") return [];
  if (!block.rows?.length) return [["Edit", "Edit the block", () => listTextItems(block)]];
  return [
    ["Row", "Edit the row", () => listVectorItems(block, "row")],
    ["Column", "Edit the column", () => listVectorItems(block, "column")],
    ["More", "Edit the table", () => listTableItems(block)],
  ];
}
