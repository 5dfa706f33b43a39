// Speaking: live captions, and a wake word that the user types.

import { openMicrophone } from "./microphone.js";
import { byId, element, openStream, request } from "./server.js";
import { drawSpectrogram } from "./spectrogram.js";

const LIT_MS = 1500;

let microphone, captions, wake, lampTimer;

async function start() {
  byId("listen").disabled = true;
  byId("live-error").textContent = "";
  try {
    await request("v1/models"); // A refused WebSocket does not say why, and this does.
    microphone = await openMicrophone(
      (block) => [captions, wake].forEach((stream) => stream?.send(block)),
      () => stop("The microphone stopped."),
    );
    captions = openStream("v1/live", { rate: microphone.rate }, showCaption, stop);
    drawSpectrogram(byId("spectrogram"), microphone.analyser);
    listenForWord();
    byId("listen").textContent = "Stop listening";
  } catch (error) {
    byId("live-error").textContent = error.message;
  }
  byId("listen").disabled = false;
}

function stop(reason = "") {
  microphone?.close();
  [captions, wake].forEach((stream) => stream?.end());
  microphone = captions = wake = undefined;
  byId("lamp").hidden = true;
  byId("listen").textContent = "Start listening";
  byId("live-error").textContent = reason;
}

function showCaption({ text, final }) {
  if (final) byId("finals").append(element("p", text));
  byId("partial").textContent = final ? "" : text;
  byId("captions").scrollTop = byId("captions").scrollHeight;
}

function listenForWord() {
  const lamp = byId("lamp");
  const word = byId("phrase").value.trim();
  let count = 0;
  const fire = () => {
    lamp.textContent = `Heard “${word}” ×${++count}`;
    lamp.classList.add("fired");
    clearTimeout(lampTimer);
    lampTimer = setTimeout(() => lamp.classList.remove("fired"), LIT_MS);
  };
  const fail = (reason) => {
    lamp.hidden = true;
    byId("live-error").textContent = reason;
  };
  wake?.end();
  wake = word ? openStream("v1/wake", { word, rate: microphone.rate }, fire, fail) : undefined;
  Object.assign(lamp, { hidden: !word, textContent: `Say “${word}”` });
  byId("live-error").textContent = "";
}

byId("listen").onclick = () => (microphone ? stop() : start());
byId("wake").onsubmit = (event) => {
  event.preventDefault();
  if (microphone) listenForWord();
  else if (!byId("listen").disabled) start();
};
