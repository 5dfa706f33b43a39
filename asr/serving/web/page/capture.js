// On the audio thread: gathers the microphone into blocks of 16-bit PCM.

const BLOCK_S = 0.04;

class Capture extends AudioWorkletProcessor {
  block = new Int16Array(Math.round(BLOCK_S * sampleRate));
  filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.block[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
      if (this.filled === this.block.length) {
        this.port.postMessage(this.block);
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
