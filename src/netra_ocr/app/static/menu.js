// Drop-down menus. All share one popover, which is filled when it opens.

const MENU_MARGIN = 6;
let menuButton = null;

const menu = createElement("div", {
  class: "menu",
  role: "menu",
  popover: "auto",
  lang: "en",
  onkeydown: moveMenuFocus,
  ontoggle: () => menuButton.setAttribute("aria-expanded", menu.matches(":popover-open")),
});

function moveMenuFocus(event) {
  if (event.key === "Tab") closeMenu();
  const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!offset) return;
  event.preventDefault();
  const items = [...menu.querySelectorAll("button:enabled")];
  items.at((items.indexOf(document.activeElement) + offset) % items.length)?.focus();
}

function closeMenu() {
  menu.hidePopover();
  menuButton.focus({ preventScroll: true });
}

// An item is a hint, as a string, or has a `label`, a function to `run`, and optionally `isEnabled` and `isChecked`.
function renderMenuItem(item) {
  if (typeof item === "string") return item ? createElement("p", { class: "hint" }, item) : createElement("hr");
  const { label, run, isEnabled = true, isChecked } = item;
  const onclick = () => {
    closeMenu();
    run();
  };
  const role = isChecked === undefined ? { role: "menuitem" } : { role: "menuitemcheckbox", "aria-checked": String(isChecked) };
  return createElement("button", { type: "button", disabled: !isEnabled, onclick, ...role }, label);
}

function openMenu(button, items) {
  menuButton?.setAttribute("aria-expanded", false);
  menuButton = button;
  menu.replaceChildren(...items.map(renderMenuItem));
  menu.showPopover();
  const { left, top, bottom } = button.getBoundingClientRect();
  const { width, height } = menu.getBoundingClientRect();
  const fitsBelow = bottom + height + MENU_MARGIN <= innerHeight;
  menu.style.left = `${Math.max(MENU_MARGIN, Math.min(left, innerWidth - width - MENU_MARGIN))}px`;
  menu.style.top = `${fitsBelow ? bottom : Math.max(MENU_MARGIN, top - height)}px`;
  menu.querySelector("button:enabled")?.focus();
}

function createMenuButton(text, label, listItems, attributes = {}) {
  // A press on the button dismisses its open menu, and the click that follows must not reopen it.
  let wasOpen = false;
  const onpointerdown = () => (wasOpen = menuButton === button && menu.matches(":popover-open"));
  const onclick = () => {
    if (!wasOpen) openMenu(button, listItems());
    wasOpen = false;
  };
  const button = createButton(text, label, onclick, { "aria-haspopup": "menu", "aria-expanded": "false", onpointerdown, ...attributes });
  return button;
}
