// The stored documents, which are listed while none is open.

// The URL that the command prints may have a token, which proves that this browser is the user's who started the app.
// Unlike a cookie, localStorage is not shared with other ports of this machine.
function storeLaunchToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  localStorage.netraLaunchToken = encodeURIComponent(token);
  history.replaceState(history.state, "", location.pathname + location.search);
}

addEventListener("hashchange", () => {
  storeLaunchToken();
  renderDocumentList();
});

const documentList = createElement("section", { class: "documents" });

function renderDocumentRow({ id, title, pages, queued, modified, error }) {
  const deleteDocument = async () => {
    if (!confirm(`Delete ${title}, with its scans and corrections? This cannot be undone.`)) return;
    const reply = await sendAction({ action: "delete", document: id });
    errorAlert.textContent = reply.error ?? "";
    if (!reply.error) [...drafts.values()].filter((draft) => draft.request.document === id).forEach(deleteDraft);
    renderSaveState();
    await renderDocumentList();
  };
  const details = [
    formatCount(pages, "page"),
    queued && `${formatCount(queued, "file")} to finish`,
    new Date(modified * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  ];
  return createElement(
    "li",
    {},
    createButton(title, `Open ${title}`, () => openDocument(id)),
    createElement("span", { class: "hint" }, error ?? details.filter(Boolean).join(" · ")),
    createButton("Delete", `Delete ${title}`, deleteDocument),
  );
}

async function renderDocumentList() {
  const headers = { "x-netra-launch-token": localStorage.netraLaunchToken ?? "" };
  const { documents, is_partial: isPartial, error } = await sendAction({ action: "list", token: sessionToken }, { headers });
  if (error) {
    errorAlert.textContent = error;
    return;
  }
  const children = [createElement("h2", {}, "Your documents"), createElement("ul", {}, documents.map(renderDocumentRow))];
  const hint = "Only documents from this browser are listed. To see all of yours, open the URL that netra-ocr app printed.";
  documentList.replaceChildren(...(documents.length ? children : []), isPartial ? createElement("p", { class: "hint" }, hint) : "");
}
