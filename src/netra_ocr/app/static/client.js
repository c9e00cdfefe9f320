// Requests to app/routes.py.

const CONNECTION_ERROR = { error: "The app did not respond. Is it still running?", retry: true };
const BYTES_PER_MB = 1024 * 1024;

function createRandomId() {
  return [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Identifies this browser's documents on a shared server.
const sessionToken = (localStorage.netraSessionToken ??= createRandomId());
let lastRequest = Promise.resolve();

async function post(route, options) {
  try {
    const response = await fetch(`editor/${route}`, { method: "POST", ...options });
    if (response.status >= 500) return { error: `The app failed with HTTP status ${response.status}.`, retry: true };
    return await response.json();
  } catch {
    return CONNECTION_ERROR;
  }
}

function sendAction(request, options = {}) {
  return post("action", { body: JSON.stringify(request), ...options });
}

// `fields` are sent as headers, since the body is the file.
async function sendFile(route, file, fields, signal) {
  if (file.size > props.max_upload_mb * BYTES_PER_MB) return { error: `${file.name}: larger than the limit of ${props.max_upload_mb} MB` };
  const headers = Object.entries({ ...fields, name: file.name }).map(([key, value]) => [`x-netra-${key}`, encodeURIComponent(value)]);
  const reply = await post(route, { body: file, headers, signal });
  return reply.retry ? { error: `${file.name} was not uploaded. ${reply.error}` } : reply;
}

// Returns null if the app does not respond.
async function fetchExample(name) {
  const response = await fetch(`editor/examples/${name}.png`).catch(() => null);
  return response?.ok ? new File([await response.blob()], `${name}.png`) : null;
}

// Runs `task` after all earlier ones, so that a view always includes the corrections that preceded it.
function enqueue(task) {
  const result = lastRequest.then(task);
  lastRequest = result.catch(reportError);
  return result;
}
