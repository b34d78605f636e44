// A take as its moving skeleton. Its landmarks are T×49×4: x, y, z, and 1 if found.

import { make } from './dom.js';
import { ask } from './server.js';
import { drawPart } from './skeleton.js';

const RATE = 12;
const PAUSE_FRAMES = 4; // before it starts again
const RETRY_SECONDS = 2;
const SIDE = 360;
const [NOSE, LEFT_SHOULDER, RIGHT_SHOULDER] = [0, 1, 2];

const handBones = (wrist) => Array.from({ length: 20 },
  (_, bone) => [wrist + (bone % 4 ? bone : 0), wrist + bone + 1]);
const BONES = {
  body: [[1, 2], [1, 3], [3, 5], [2, 4], [4, 6]],
  left_hand: handBones(7),
  right_hand: handBones(28),
};

const playing = new Map(); // from each canvas to its frames

/** A box that plays a stored take, by its id, or else the `landmarks` themselves. */
export function replay(take, label) {
  const canvas = make('canvas', { width: SIDE, height: SIDE, role: 'img', ariaLabel: label });
  const box = make('div', { className: 'replay' }, canvas);
  const say = (words) => box.replaceChildren(make('small', {}, words));
  const play = (landmarks) => {
    if (!landmarks) return say('This take kept no skeleton.');
    playing.set(canvas, inSquare(landmarks));
    return box.replaceChildren(canvas);
  };
  const fetchTake = () => ask('GET', `takes/${take}`).then(
    ({ landmarks }) => play(landmarks),
    ({ message }) => {
      say(message);
      setTimeout(() => box.isConnected && fetchTake(), 1000 * RETRY_SECONDS);
    },
  );
  if (Array.isArray(take)) play(take);
  else fetchTake();
  return box;
}

/** Each frame's points in the canvas, or null. They are mirrored, as the camera's picture is. */
function inSquare(landmarks) {
  const found = landmarks.flat().filter((point) => point[3]);
  const range = (axis) => found.reduce(
    ([least, most], point) => [Math.min(least, point[axis]), Math.max(most, point[axis])],
    [Infinity, -Infinity]);
  const [left, right] = range(0);
  let [top, bottom] = range(1);
  // The head needs room, and hands that hang at rest would make the sign small.
  const trunk = landmarks.find((frame) => frame[LEFT_SHOULDER][3] && frame[RIGHT_SHOULDER][3]);
  if (trunk) {
    const width = distance(trunk[LEFT_SHOULDER], trunk[RIGHT_SHOULDER]);
    top = Math.min(top, trunk[LEFT_SHOULDER][1] - width);
    bottom = Math.min(bottom, trunk[LEFT_SHOULDER][1] + 1.2 * width);
  }
  const scale = 0.92 * SIDE / Math.max(right - left, bottom - top);
  return landmarks.map((frame) => frame.map(([x, y, , isFound]) => (isFound
    ? [SIDE / 2 - scale * (x - (left + right) / 2), SIDE / 2 + scale * (y - (top + bottom) / 2)]
    : null)));
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function draw(canvas, places) {
  const pen = canvas.getContext('2d');
  pen.clearRect(0, 0, SIDE, SIDE);
  const [nose, left, right] = [NOSE, LEFT_SHOULDER, RIGHT_SHOULDER].map((joint) => places[joint]);
  if (nose && left && right) {
    const width = distance(left, right);
    pen.beginPath();
    pen.ellipse(nose[0], nose[1] - 0.04 * width, 0.22 * width, 0.3 * width, 0, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: '#364541' }).fill();
  }
  for (const [part, bones] of Object.entries(BONES)) {
    const lines = bones.map((bone) => bone.map((joint) => places[joint]));
    drawPart(canvas, part, lines.filter((line) => line.every(Boolean)), part === 'body' ? 5 : 3.5);
  }
}

let tick = 0;
setInterval(() => {
  tick += 1;
  for (const [canvas, frames] of playing) {
    if (!canvas.isConnected) playing.delete(canvas);
    else if (canvas.offsetParent) {
      draw(canvas, frames[Math.min(tick % (frames.length + PAUSE_FRAMES), frames.length - 1)]);
    }
  }
}, 1000 / RATE);
