// The camera of both renderers. A frame is drawn only when something has changed.

import * as THREE from "three";
import { EnvironmentControls } from "3d-tiles-renderer";
import { inScene } from "./ground.js";
import * as panel from "./panel.js";

const KEYS = { KeyW: [0, 0, -1], KeyS: [0, 0, 1], KeyA: [-1, 0, 0], KeyD: [1, 0, 0], KeyQ: [0, -1, 0], KeyE: [0, 1, 0] };
const FARTHEST = 4; // Times the overview's distance.

export const camera = new THREE.PerspectiveCamera(60);

const controls = new EnvironmentControls(null, camera);
const held = new Set();
const before = new THREE.Vector3(), drawnFrom = new THREE.Matrix4();
let ground, draw, farthest, altitude, lastTime;
let isStale = false, isAwake = false, isInOverview = true;

export const isMoving = () => isAwake;

// Moves and confines the camera in the next frame, which is drawn only if that changes the view.
export function recheck() {
  if (isAwake) return;
  isAwake = true;
  lastTime = performance.now() - 16;
  requestAnimationFrame(frame);
}

export function redraw() {
  isStale = true;
  recheck();
}

export function drawWith(callback) {
  draw = callback;
  resize();
}

export function begin(newGround) {
  ground = newGround;
  camera.far = ground.across * 200;
  controls.setScene(ground);
  controls.fallbackPlane.constant = -ground.box.min.y;
  // The view may rise a little above the horizon, but never to the empty sky.
  Object.assign(controls, { adjustHeight: false, minDistance: 2 * ground.clearance, maxAltitude: 0.55 * Math.PI });
  if (!controls.domElement) controls.attach(panel.stage);
  resize();
}

function place(eye, target) {
  before.copy(camera.position.copy(eye));
  camera.lookAt(target);
  redraw();
}

// Both are [x, y, z] in the tiles' frame, with z up.
export function look(from, at) {
  isInOverview = false;
  place(inScene(from), inScene(at));
}

// From the south, and just far enough to show every corner. A tall window looks down more steeply.
function overviewEye() {
  const tilt = THREE.MathUtils.degToRad(camera.aspect < 1 ? 55 : 35);
  const back = new THREE.Vector3(0, Math.sin(tilt), Math.cos(tilt)), up = new THREE.Vector3(0, back.z, -back.y);
  const slope = 0.94 * Math.tan(THREE.MathUtils.degToRad(camera.fov / 2));
  const half = ground.box.max.clone().sub(ground.middle);
  const distances = [[1, 1], [1, -1], [-1, 1], [-1, -1]].map(([y, z]) => {
    const corner = half.clone().multiply({ x: 1, y, z });
    return corner.dot(back) + Math.max(corner.x / camera.aspect, Math.abs(corner.dot(up))) / slope;
  });
  return ground.middle.clone().addScaledVector(back, Math.max(...distances));
}

function overview() {
  isInOverview = true;
  if (ground) place(overviewEye(), ground.middle);
}

function resize() {
  camera.aspect = innerWidth / innerHeight;
  if (ground) farthest = FARTHEST * overviewEye().distanceTo(ground.middle);
  if (isInOverview) overview();
  redraw();
}

function move(seconds) {
  const speed = Math.max(altitude ?? 0, ground.box.distanceToPoint(camera.position), 20 * ground.clearance);
  for (const code of held) camera.translateOnAxis(new THREE.Vector3(...KEYS[code]), speed * seconds);
  controls.update(seconds);
  if (camera.position.distanceTo(before) > ground.clearance / 1000) isInOverview = false;
}

function confine() {
  const eye = camera.position, { middle, clearance } = ground;
  const limit = Math.max(farthest, before.distanceTo(middle));
  if (eye.distanceTo(middle) > limit * (1 + 1e-9)) eye.sub(middle).setLength(limit).add(middle);
  const above = ground.heightOf(eye) - ground.floorFor(eye, before);
  if (above < 0.999 * clearance) eye.addScaledVector(ground.upAt(eye), clearance - above);
  altitude = Math.max(above, clearance);
  camera.near = Math.min(altitude / 10, ground.across / 4000);
  camera.updateProjectionMatrix();
  before.copy(eye);
}

function frame() {
  const seconds = THREE.MathUtils.clamp(performance.now() - lastTime, 1, 100) / 1000;
  lastTime = performance.now();
  isAwake = false;
  if (ground) {
    move(seconds);
    confine();
  }
  camera.updateMatrixWorld();
  const isMoved = !drawnFrom.equals(camera.matrixWorld);
  if (isMoved || held.size) {
    isAwake = true;
    requestAnimationFrame(frame);
  }
  if (!isMoved && !isStale) return;
  isStale = false;
  drawnFrom.copy(camera.matrixWorld);
  draw?.();
}

addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.code in KEYS) held.add(event.code);
  else if (event.key === "Home" || event.key.toLowerCase() === "o") overview();
  else return;
  event.preventDefault();
  recheck();
});
addEventListener("keyup", event => held.delete(event.code));
addEventListener("blur", () => held.clear());
addEventListener("resize", resize);
for (const type of ["pointerdown", "pointerup", "wheel"]) addEventListener(type, recheck);
addEventListener("pointermove", event => event.buttons && recheck());
panel.onChange(redraw);
panel.onOverview(overview);
