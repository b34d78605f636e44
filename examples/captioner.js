// Captions from a stream of landmarks, with a file from `mmslr export --landmarks`.

const POINTS = 75;
// In seconds:
const WINDOW = 6; // what the model reads
const DELAY = 0.75; // how long after its end a sign may still change
const HOLD = 4; // a handshape that is held so long is settled, though it has not ended
const STALE = 4; // a sign that ended so long ago lacks its earlier frames, and may be misread

export class Captioner {
  // `ort` is onnxruntime-web, and `file` an address or the file's bytes.
  static async open(ort, file) {
    const captioner = new Captioner(ort, await ort.InferenceSession.create(file));
    // A browser cannot read the file's metadata, so these two are also outputs.
    const { glosses, fps } = await captioner.run([new Array(POINTS * 3).fill(NaN)]);
    captioner.glosses = glosses.data;
    captioner.fps = fps.data[0];
    return captioner;
  }

  constructor(ort, session) {
    this.ort = ort;
    this.session = session;
    this.frames = []; // the newest ones
    this.count = 0; // of all frames so far
    this.last = { gloss: null, stop: 0 }; // the sign that was settled last
  }

  // All outputs for some frames, each of 75×3 numbers.
  run(frames) {
    const landmarks = new this.ort.Tensor('float32', frames.flat(), [frames.length, POINTS, 3]);
    return this.session.run({ landmarks });
  }

  // Whether the model's clock wants a frame, so many seconds into the stream.
  isDue(seconds) {
    return this.count <= seconds * this.fps;
  }

  // A frame also stands for those that a slow device has missed, so that signs keep their speed.
  add(frame, seconds) {
    for (; this.isDue(seconds); this.count++) {
      this.frames.push(frame);
      if (this.frames.length > WINDOW * this.fps) this.frames.shift();
    }
  }

  // The glosses that are newly settled, and the guess at those after them.
  async read() {
    const now = this.count;
    const origin = now - this.frames.length;
    const outputs = await this.run(this.frames);
    const settled = [];
    const guess = [];
    for (const { sign, first, stop } of runsOf(outputs.frame_signs.data, origin)) {
      const gloss = this.glosses[sign];
      const age = (now - stop) / this.fps;
      // Each reading sees the earlier signs again, and may move their ends a little.
      if (age > STALE || (first + stop) / 2 < this.last.stop) continue;
      if (gloss === this.last.gloss && first < this.last.stop) {
        this.last.stop = stop;
      } else if (age >= DELAY || stop - first >= HOLD * this.fps) {
        settled.push(gloss);
        this.last = { gloss, stop };
      } else {
        guess.push(gloss);
      }
    }
    return { settled, guess };
  }
}

// Each stretch of frames that have one sign. They count from `origin`.
function* runsOf(signs, origin) {
  let first = 0;
  for (let stop = 1; stop <= signs.length; stop++) {
    if (signs[stop] === signs[first]) continue;
    if (signs[first] >= 0) yield { sign: signs[first], first: origin + first, stop: origin + stop };
    first = stop;
  }
}
