// The microphone, at its own sample rate: the server resamples.

export async function openMicrophone(onBlock, onEnded) {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone only to localhost and to HTTPS pages.");
  const media = await navigator.mediaDevices.getUserMedia({ audio: { noiseSuppression: false } });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const analyser = new AnalyserNode(context, { fftSize: 1024, smoothingTimeConstant: 0, minDecibels: -95, maxDecibels: -25 });
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  context.createMediaStreamSource(media).connect(analyser).connect(capture);
  capture.port.onmessage = ({ data }) => onBlock(data);
  const [track] = media.getAudioTracks();
  track.onended = onEnded;
  return {
    analyser,
    rate: context.sampleRate,
    close() {
      track.stop();
      context.close();
    },
  };
}
