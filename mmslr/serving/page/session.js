// The WebSocket /live. A frame goes out once the last is answered, so none waits in the network.

import { notify, resize, sleep } from './dom.js';
import { checkServer, health, openSocket } from './server.js';

const LONGEST_SIDE = 640;
const JPEG_QUALITY = 0.8;
const TIME_BYTES = 8;
const EARLY = 0.25; // of a tick, by which the server lets a frame be early
const RETRY_SECONDS = 2;
const PATIENCE_SECONDS = 8;
const MOST_WAITING = 150; // frames, which is more than the longest take
const BEHIND_SECONDS = 3;
const SKIPPED_AT_REST = 2; // frames in a row
// Silence and a busy server pass. Any other refusal would come again, until the model changes.
const WORTH_RETRYING = [408, 503];
const REFUSED = 'There are no captions or takes: the server answers, but the WebSocket /live is '
  + 'refused. A proxy such as nginx must pass on the Upgrade header, and mmslr serve needs the '
  + "proxy's address as --allow-origin.";

export class Session {
  #video;
  #handlers;
  #socket;
  #rate;
  #alarm;
  #canvas = document.createElement('canvas');
  #started = performance.now();
  #waiting = []; // frames that the server has not been sent
  #sent = null; // the one that it has not answered
  #isSigning = false;
  #isOver = false;

  /**
   * `handlers` has a function for each type of message, and one for `closed`. While its
   * `wantsTakes()` is true, no frame of a take is skipped, so a slow server is only late.
   */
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
    const query = { skeleton: true, takes: health.cuts_takes };
    const socket = this.#socket = openSocket('live', query);
    const { started } = health;
    let isAnswered = false;
    let isRefused = false;
    this.#waiting = [];
    this.#sent = null;
    socket.onmessage = ({ data }) => {
      clearTimeout(this.#alarm);
      const message = JSON.parse(data);
      notify('live', message.error);
      if (message.type === 'error') isRefused = !WORTH_RETRYING.includes(message.status);
      else this.#handlers[message.type](message, this.#sent);
      if (message.type === 'ready') this.#rate = message.rate;
      if (message.type === 'ready' && !isAnswered) this.#film(socket);
      if (message.type === 'update') {
        this.#isSigning = message.signer === 'signing';
        this.#sent = null;
        this.#send(socket);
      }
      isAnswered = true;
    };
    socket.onclose = async () => {
      clearTimeout(this.#alarm);
      this.#handlers.closed();
      if (this.#isOver) return;
      // A browser does not say why a socket failed. If the same server answers, it was refused.
      const isUp = await checkServer();
      if (!isUp) notify('live');
      else if (!isAnswered && health.started === started && !this.#isOver) notify('live', REFUSED);
      do await sleep(RETRY_SECONDS);
      while (!this.#isOver && (!await checkServer() || (isRefused && health.started === started)));
      if (!this.#isOver) this.#connect();
    };
  }

  /** One frame for each tick of the model's clock. The server would pass over any more. */
  async #film(socket) {
    while (!this.#isOver && socket.readyState === WebSocket.OPEN) {
      const time = this.#now();
      this.#waiting.push(this.#grab(time));
      if (this.#waiting.length > MOST_WAITING) this.#waiting.shift();
      this.#send(socket);
      await sleep((Math.floor(time * this.#rate + EARLY) + 1) / this.#rate - this.#now());
    }
  }

  #send(socket) {
    if (this.#sent || this.#isOver || socket.readyState !== WebSocket.OPEN) return;
    if (!this.#waiting.length) return;
    this.#sent = this.#waiting.splice(0, this.#skippable() + 1).pop();
    socket.send(this.#sent.content);
    // When a network goes away, a browser can take minutes to close the socket.
    const warn = () => notify('live', 'The server is slow to answer. Check the connection.');
    this.#alarm = setTimeout(warn, 1000 * PATIENCE_SECONDS);
  }

  /** How many of the waiting frames to pass over. */
  #skippable() {
    const all = this.#waiting.length - 1;
    if (!this.#handlers.wantsTakes()) return all;
    if (this.#isSigning) return 0;
    // A take may start in any of them, so only a few go, unless the server is far behind.
    return all > BEHIND_SECONDS * this.#rate ? all : Math.min(all, SKIPPED_AT_REST);
  }

  #now() {
    return (performance.now() - this.#started) / 1000;
  }

  #grab(time) {
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(1, LONGEST_SIDE / Math.max(videoWidth, videoHeight));
    const width = Math.max(1, Math.round(scale * videoWidth));
    const height = Math.max(1, Math.round(scale * videoHeight));
    const canvas = this.#canvas;
    resize(canvas, width, height);
    canvas.getContext('2d', { willReadFrequently: true }).drawImage(this.#video, 0, 0, width, height);
    // toBlob waits for an idle moment, which a busy page has only once a second.
    const jpeg = atob(canvas.toDataURL('image/jpeg', JPEG_QUALITY).split(',')[1]);
    const content = new Uint8Array(TIME_BYTES + jpeg.length);
    new DataView(content.buffer).setFloat64(0, time, true);
    for (let byte = 0; byte < jpeg.length; byte += 1) {
      content[TIME_BYTES + byte] = jpeg.charCodeAt(byte);
    }
    return { width, height, content };
  }
}
