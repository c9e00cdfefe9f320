// Copying text.

// `getText` may be asynchronous, and returns null on failure. Safari accepts a write only during the click, so the
// clipboard is given a promise.
async function copyText(getText, description) {
  const textPromise = Promise.resolve(getText());
  const createBlob = (text) => (text ? new Blob([text], { type: "text/plain" }) : Promise.reject(new Error("No text")));
  let isCopied = true;
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": textPromise.then(createBlob) })]);
  } catch {
    isCopied = copyWithCommand(await textPromise);
  }
  const text = await textPromise;
  if (text === "") showToast(`The ${description} has no text`);
  else if (text !== null) showToast(isCopied ? `Copied the ${description}` : "The browser did not allow copying");
}

// A page that is served over plain HTTP to another device, such as a phone, has no `navigator.clipboard`.
function copyWithCommand(text) {
  if (!text) return false;
  const writeText = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", writeText);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", writeText);
  return isCopied;
}
