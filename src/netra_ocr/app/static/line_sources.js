// The images that the browser makes for the playground: typed text, and a photo from the camera.

const TYPED_TEXT_FONT = '40px "Netra Khmer", sans-serif';
const TYPED_TEXT_MARGIN = 8;

function encodeCanvas(canvas, name) {
  return new Promise((resolve) => canvas.toBlob((blob) => resolve(new File([blob], name))));
}

// The browser renders typed text, since it can shape Khmer on every machine.
async function renderTypedText(text) {
  await document.fonts.load(TYPED_TEXT_FONT, "ក");
  const canvas = createElement("canvas");
  const context = canvas.getContext("2d");
  context.font = TYPED_TEXT_FONT;
  const metrics = context.measureText(text);
  canvas.width = metrics.actualBoundingBoxLeft + metrics.actualBoundingBoxRight + 2 * TYPED_TEXT_MARGIN;
  canvas.height = metrics.actualBoundingBoxAscent + metrics.actualBoundingBoxDescent + 2 * TYPED_TEXT_MARGIN;
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.fillStyle = "black";
  context.font = TYPED_TEXT_FONT;
  context.fillText(text, metrics.actualBoundingBoxLeft + TYPED_TEXT_MARGIN, metrics.actualBoundingBoxAscent + TYPED_TEXT_MARGIN);
  return encodeCanvas(canvas, "typed.png");
}

// Shows the camera in a dialog inside `parent`. Returns the visible strip of its picture, or null if the user cancels.
async function takePhoto(parent) {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: { ideal: 1920 } } });
  const video = createElement("video", { autoplay: "", playsinline: "" });
  video.srcObject = stream;
  const { promise, resolve } = Promise.withResolvers();
  const capture = () => {
    if (!video.videoWidth) return;
    const height = Math.round((video.videoWidth * video.clientHeight) / video.clientWidth);
    const canvas = createElement("canvas", { width: video.videoWidth, height });
    canvas.getContext("2d").drawImage(video, 0, (height - video.videoHeight) / 2);
    resolve(encodeCanvas(canvas, "photo.png"));
  };
  const dialog = createElement(
    "dialog",
    { class: "camera card", onclose: () => resolve(null) },
    createElement("p", { class: "hint" }, "Fill the strip with one line of text."),
    video,
    createElement("p", {}, createButton("Take the photo", "Take the photo", capture, { class: "primary" }), createButton("Cancel", "Cancel", () => resolve(null))),
  );
  parent.append(dialog);
  dialog.showModal();
  const photo = await promise;
  dialog.remove();
  for (const track of stream.getTracks()) track.stop();
  return photo;
}
