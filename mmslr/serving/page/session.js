// The WebSocket /live. A frame goes out once the last is answered, so none ever waits in line.

import { notify, sleep } from './dom.js';
import { openSocket, reachServer } from './server.js';

const LONGEST_SIDE = 640;
const JPEG_QUALITY = 0.8;
const EARLY = 0.25; // of a tick, by which the server lets a frame be early
const RETRY_SECONDS = 2;
const PATIENCE_SECONDS = 8;
// Silence and a busy server pass. Any other refusal would only come again.
const WORTH_RETRYING = [408, 503];

export class Session {
  #video;
  #handlers;
  #socket;
  #rate;
  #alarm;
  #canvas = document.createElement('canvas');
  #started = performance.now();
  #nextTime = 0;
  #isOver = false;

  /** `handlers` has a function for `ready`, `update` and `finished`, and one for `closed`. */
  constructor(video, handlers) {
    this.#video = video;
    this.#handlers = handlers;
    this.#connect();
  }

  /** Asks for the last glosses. The server then closes the connection. */
  finish() {
    this.#isOver = true;
    clearTimeout(this.#alarm);
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send('{"type": "finish"}');
    else this.#socket.close();
    notify('live');
  }

  #connect() {
    const socket = this.#socket = openSocket('live', { skeleton: true });
    let isFirst = true;
    socket.onmessage = ({ data }) => {
      clearTimeout(this.#alarm);
      const message = JSON.parse(data);
      if (message.type === 'error') {
        notify('live', message.error);
        this.#isOver ||= !WORTH_RETRYING.includes(message.status);
        return;
      }
      if (message.type === 'ready') this.#rate = message.rate;
      notify('live');
      this.#handlers[message.type](message, this.#canvas);
      if (isFirst || message.type === 'update') this.#sendFrame(socket);
      isFirst = false;
    };
    socket.onclose = async () => {
      clearTimeout(this.#alarm);
      this.#handlers.closed();
      if (this.#isOver) return;
      await reachServer();
      await sleep(RETRY_SECONDS);
      if (!this.#isOver) this.#connect();
    };
  }

  async #sendFrame(socket) {
    // One frame for each tick of the model's clock. The server would pass over any more.
    await sleep(this.#nextTime - this.#now());
    if (this.#isOver) return;
    const time = this.#now();
    this.#nextTime = (Math.floor(time * this.#rate + EARLY) + 1) / this.#rate;
    const stamp = new DataView(new ArrayBuffer(8));
    stamp.setFloat64(0, time, true);
    const frame = new Blob([stamp, await this.#grab()]);
    if (this.#isOver || socket.readyState !== WebSocket.OPEN) return;
    socket.send(frame);
    // When a network goes away, a browser can take minutes to close the socket.
    const warn = () => notify('live', 'The server is not answering. Check the connection.');
    this.#alarm = setTimeout(warn, 1000 * PATIENCE_SECONDS);
  }

  #now() {
    return (performance.now() - this.#started) / 1000;
  }

  #grab() {
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(1, LONGEST_SIDE / Math.max(videoWidth, videoHeight));
    const canvas = this.#canvas;
    canvas.width = Math.max(1, Math.round(scale * videoWidth));
    canvas.height = Math.max(1, Math.round(scale * videoHeight));
    canvas.getContext('2d').drawImage(this.#video, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve, 'image/jpeg', JPEG_QUALITY));
  }
}
