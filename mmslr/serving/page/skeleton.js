// The skeleton over the picture, and what of the signer is in view.

import { byId, resize } from './dom.js';

const SEEN = 0.3; // the confidence from which a point is drawn
const HEIGHT = 960; // of the canvas, so that lines are sharp whatever the frames' size
const WIDTHS = { body: 7, left_hand: 4, right_hand: 4 };

const canvas = byId('skeleton');

/** `points` are in the pixels of `frame`, and `bones` has each part's pairs of them. */
export function showBody({ points, in_view: inView }, bones, frame) {
  const scale = HEIGHT / frame.height;
  resize(canvas, Math.round(scale * frame.width), HEIGHT);
  canvas.getContext('2d').clearRect(0, 0, canvas.width, canvas.height);
  const places = points.map(([x, y, confidence]) => confidence > SEEN && [scale * x, scale * y]);
  for (const [part, pairs] of Object.entries(bones)) {
    // Lines across the face would hide its expression, which is part of signing.
    const shown = pairs.filter((pair) => pair.every((joint) => places[joint] && !isHead(joint)));
    drawPart(canvas, part, shown.map((pair) => pair.map((joint) => places[joint])));
  }

  byId('in-view').hidden = false;
  for (const [part, isSeen] of Object.entries(inView)) {
    byId(part).classList.toggle('seen', isSeen);
    byId(part).lastElementChild.textContent = isSeen ? 'in view' : 'not in view';
  }
}

export function hideBody() {
  canvas.getContext('2d').clearRect(0, 0, canvas.width, canvas.height);
  byId('in-view').hidden = true;
}

const isHead = (joint) => joint < 5;

/** `lines` are pairs of points. `part` decides their colour and, by default, their width. */
export function drawPart(canvas, part, lines, width = WIDTHS[part]) {
  const pen = canvas.getContext('2d');
  const path = new Path2D();
  for (const [from, to] of lines) {
    path.moveTo(...from);
    path.lineTo(...to);
  }
  pen.lineCap = 'round';
  // A dark edge keeps the lines clear against any room.
  Object.assign(pen, { strokeStyle: '#0007', lineWidth: width + 3 }).stroke(path);
  const colour = getComputedStyle(canvas).getPropertyValue(`--${part}`);
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: width }).stroke(path);
  for (const place of lines.flat()) {
    pen.beginPath();
    pen.arc(...place, 0.9 * width, 0, 2 * Math.PI);
    pen.fill();
  }
}
