// Talking to the server, with the API key if it needs one.

export const byId = (id) => document.getElementById(id);

/** Text from the server or the user only ever becomes text, never markup. */
export const element = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), { textContent, className, dir: "auto" });

export async function request(path, options = {}) {
  const key = byId("key").value;
  const response = await fetch(path, { ...options, headers: key ? { Authorization: `Bearer ${key}` } : {} });
  if (response.status === 401) byId("access").hidden = false;
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

/** A socket that takes PCM. `end()` asks for the last results, after which the server closes it. */
export function openStream(path, query, onResult, onError) {
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.href.replace(/^http/, "ws"));
  const key = [...new TextEncoder().encode(byId("key").value)].map((byte) => byte.toString(16).padStart(2, "0"));
  const socket = new WebSocket(url, key.length ? [`key.${key.join("")}`] : []);
  const waiting = [];
  let expectsClose = false;
  const send = (data) => {
    if (socket.readyState === WebSocket.CONNECTING) waiting.push(data);
    else if (socket.readyState === WebSocket.OPEN) socket.send(data);
  };
  socket.onopen = () => waiting.splice(0).forEach(send);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (!message.error) return onResult(message);
    expectsClose = true;
    onError(message.error.message);
  };
  socket.onclose = () => expectsClose || onError("The connection to the server was lost.");
  return {
    send,
    end() {
      expectsClose = true;
      send("end");
    },
  };
}

request("v1/models").catch(() => {}); // This shows the key's field if one is needed.
