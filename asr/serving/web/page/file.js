// A dropped file: its transcript, whose words can be clicked and heard, and its subtitles.

import { byId, element, request } from "./server.js";

const LEAD_IN_S = 0.05;

const player = byId("player");
let words = [];
let playing, upload;

async function transcribe(file) {
  if (!file) return;
  upload?.abort();
  const { signal } = (upload = new AbortController());
  const body = new FormData();
  body.append("response_format", "verbose_json");
  body.append("timestamp_granularities[]", "word");
  body.append("include[]", "subtitles");
  body.append("file", file);
  player.pause();
  byId("result").hidden = true;
  report(`Transcribing ${file.name}…`);
  try {
    show(file, await request("v1/audio/transcriptions", { method: "POST", body, signal }));
  } catch (error) {
    if (!signal.aborted) report("", `${file.name}: ${error.message}`);
  }
}

function report(status, error = "") {
  byId("file-status").textContent = status;
  byId("file-error").textContent = error;
}

function show(file, { text, segments, subtitles, duration }) {
  if (!segments.length) return report(`No speech was found in ${file.name}.`);
  report(`${file.name}, ${clock(duration)}. Click a word to hear it.`);
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(file);
  for (const [format, content] of Object.entries({ ...subtitles, txt: `${text}\n` })) {
    const link = byId(format);
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(new Blob([content]));
    link.download = `${file.name.replace(/\.[^.]+$/, "")}.${format}`;
  }
  words = [];
  byId("transcript").replaceChildren(...segments.map(line));
  byId("result").hidden = false;
}

function line(segment) {
  const paragraph = element("p", "");
  paragraph.append(playsFrom(segment.start, element("button", clock(segment.start), "time")));
  for (const { word, start, end } of segment.words) {
    const span = playsFrom(start, element("span", word.trim(), "word"));
    span.removeAttribute("dir"); // A word takes its line's direction.
    words.push({ span, start, end });
    paragraph.append(word.startsWith(" ") ? " " : "", span);
  }
  return paragraph;
}

function playsFrom(seconds, node) {
  node.onclick = () => {
    player.currentTime = Math.max(seconds - LEAD_IN_S, 0);
    player.play().catch(() => {}); // The player's own error event tells the user.
  };
  return node;
}

function follow() {
  const now = player.currentTime + 2 * LEAD_IN_S;
  playing?.classList.remove("playing");
  playing = words.find(({ start, end }) => start <= now && now < end)?.span;
  playing?.classList.add("playing");
  if (!player.paused) requestAnimationFrame(follow);
}

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

player.onplay = follow;
player.onerror = () => report("This browser cannot play the file, so its words cannot be heard.");
byId("file").onchange = ({ target }) => {
  transcribe(target.files[0]);
  target.value = ""; // So that the same file can be chosen again.
};
// The whole page takes a drop, because one that misses would otherwise leave the page for the file.
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  byId("drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop") transcribe(event.dataTransfer.files[0]);
};
