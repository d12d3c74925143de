// QuadLOD and X3D, drawn by X_ITE.
// The scene access interface stops at Inlines and PROTOs, so the walk uses the nodes behind it.

import * as THREE from "three";
import X3D from "x_ite";
import { Ground, boxInScene, solid } from "./ground.js";
import { begin, camera, drawWith, isMoving, look, recheck } from "./navigation.js";
import * as panel from "./panel.js";
import * as problems from "./problems.js";
import "./scene-loading.js";

const FOCAL_PIXELS = 1080 / (2 * Math.tan(Math.PI / 6)); // As in tiles/choosing.py.
const EDGES = [0, 1, 3, 2, 0, 4, 5, 7, 6, 4, -1, 1, 5, -1, 2, 6, -1, 3, 7, -1];

const canvas = X3D.createBrowser();
const { browser } = canvas;
const originals = new WeakMap();
let scene, root, sensed, shown = [];

for (const option of ["splashScreen", "notifications", "contextMenu"]) canvas.setAttribute(option, "false");
canvas.inert = true; // The pointer is for navigation.js.
// X_ITE's own hash of its style sheet is a placeholder.
const sheet = canvas.shadowRoot.querySelector("link");
Object.assign(sheet, { integrity: problems.pinOf(sheet.href), crossOrigin: "anonymous" });
// Hidden, X_ITE's own messages fetch no fonts and icons.
canvas.shadowRoot.append(Object.assign(document.createElement("style"), { textContent: ":not(canvas, :has(canvas)) { display: none !important }" }));
panel.stage.append(canvas);
await Promise.all([
  new Promise((onload, onerror) => Object.assign(sheet, { onload, onerror })),
  // Now, so that a failure is not blamed on the export that needs them.
  browser.loadComponents(...(panel.facts.entry.endsWith(".wrl")
    ? ["Scripting", "Text"].map(name => browser.getComponent(name))
    : [browser.getProfile("Interactive")])),
]);

function create(type, fields) {
  return Object.assign(scene.createNode(type), fields);
}

function remembered(node, describe) {
  if (!originals.has(node.getValue())) originals.set(node.getValue(), describe());
  return originals.get(node.getValue());
}

function childrenOf(node) {
  const inner = node.getValue(), type = node.getNodeTypeName();
  if (type === "QuadLOD") return [...inner.getBody().rootNodes];
  if (type === "Inline") return [...inner.getInternalScene().rootNodes];
  if (type === "Switch") return [node.children[node.whichChoice]];
  return ["Group", "Transform"].includes(type) ? [...node.children] : [];
}

// The Groups of the tiles on show; `sensors` gets each ProximitySensor with the tile it replaces.
function* walk(nodes, sensors = []) {
  const isA = type => node => node?.getNodeTypeName() === type;
  const sensor = nodes.find(isA("ProximitySensor"));
  const [coarse] = sensor ? walk([nodes.find(isA("Switch")).children[0]]) : [];
  if (coarse) sensors.push([sensor, factsOf(coarse)]);
  for (const node of nodes) {
    if (isA("Group")(node) && isA("WorldInfo")(node.children[0])) yield node;
    else yield* walk(childrenOf(node), sensors);
  }
}

function factsOf(group) {
  return remembered(group, () => JSON.parse(group.children[0].info[0]));
}

// The Shapes of ground, blocks and water. Trees stand in Transforms.
function surfacesOf({ children }) {
  return [...children].flatMap(node => {
    if (node.getNodeTypeName() === "Collision") return surfacesOf(node);
    return /^Indexed(Face|Triangle)Set$/.test(node.geometry?.getNodeTypeName()) ? [node] : [];
  });
}

// It takes its outline from its image.
const isWater = ({ appearance }) => appearance.texture?.getValue().isTransparent();
const boxOf = group => boxInScene(group.bboxCenter, group.bboxSize);

function solidsOf(group) {
  return (factsOf(group).solids ??= surfacesOf(group).map(({ geometry }) => {
    const { point } = geometry.coord, corners = geometry.coordIndex ?? geometry.index;
    const positions = new THREE.BufferAttribute(point.getValue().slice(0, 3 * point.length), 3);
    const indices = Uint32Array.from(corners.getValue().slice(0, corners.length).filter(index => index >= 0));
    return solid(new THREE.BufferGeometry().setAttribute("position", positions).setIndex(new THREE.BufferAttribute(indices, 1)));
  }));
}

function dress(group, { tint, boxes }) {
  const facts = factsOf(group);
  const color = () => new X3D.SFColor(...panel.tintOf(root.key[0] - facts.key[0]));
  if (tint !== Boolean(facts.tint)) {
    for (const shape of surfacesOf(group).filter(shape => !isWater(shape))) {
      const own = remembered(shape, () => ({ appearance: shape.appearance, color: shape.geometry.color }));
      const material = create("Material", { diffuseColor: color(), ambientIntensity: 1 });
      shape.appearance = tint ? create("Appearance", { material }) : own.appearance;
      shape.geometry.color = tint ? null : own.color;
    }
    facts.tint = tint;
  }
  if (boxes && !facts.box) group.children.push((facts.box = outline(group, color())));
  else if (!boxes && facts.box) facts.box = void group.children.pop();
}

function outline({ bboxCenter, bboxSize }, emissiveColor) {
  const corner = n => [0, 1, 2].map(axis => bboxCenter[axis] + bboxSize[axis] * ((n >> axis & 1) - 0.5));
  const point = new X3D.MFVec3f(...[0, 1, 2, 3, 4, 5, 6, 7].map(n => new X3D.SFVec3f(...corner(n))));
  return create("Shape", {
    appearance: create("Appearance", { material: create("Material", { emissiveColor }) }),
    geometry: create("IndexedLineSet", { coord: create("Coordinate", { point }), coordIndex: new X3D.MFInt32(...EDGES) }),
  });
}

// A frozen sensor that is active fills all space, and one that is not has no size.
function steer(sensor, facts, { freeze, error }) {
  const grown = 2 * facts.error * FOCAL_PIXELS * (1 / error - 1 / facts.screen_error);
  const written = remembered(sensor, () => [...sensor.size]);
  const lengths = written.map(length => freeze ? sensor.isActive * 1e20 : length && length + grown);
  const size = new X3D.SFVec3f(...lengths);
  if (!sensor.size.equals(size)) sensor.size = size;
}

function refresh() {
  const sensors = [], options = panel.options();
  shown = [...walk([...scene.rootNodes], sensors)];
  if (!root) {
    root = sensors[0]?.[1] ?? factsOf(shown[0]);
    panel.setError((options.error = root.screen_error));
    const whole = shown.map(boxOf).reduce((sum, box) => sum.union(box));
    begin(new Ground(whole, ray => shown.filter(group => ray.intersectsBox(boxOf(group))).flatMap(solidsOf)));
  }
  for (const group of shown) dress(group, options);
  for (const [sensor, facts] of sensors) steer(sensor, facts, options);
  panel.showCounts(shown.length, shown.reduce((sum, group) => sum + factsOf(group).triangles, 0));
  // X_ITE's sensors act on the frame before, so every change needs one more.
  const state = String([shown.map(group => factsOf(group).key), browser.activeViewpoint.getValue().getCameraSpaceMatrix()]);
  if (state === sensed) return;
  sensed = state;
  browser.addBrowserEvent();
  recheck();
}

// The viewpoint's frame has y up, as the camera's has.
function draw() {
  const view = browser.activeViewpoint, { x, y, z, w } = camera.quaternion;
  const sine = Math.hypot(x, y, z);
  view.position = new X3D.SFVec3f(...camera.position);
  view.orientation = sine ? new X3D.SFRotation(x, y, z, 2 * Math.atan2(sine, w)) : new X3D.SFRotation();
  // In X3D, it is the angle across the window's shorter side.
  view.fieldOfView = 2 * Math.atan(Math.tan(THREE.MathUtils.degToRad(camera.fov / 2)) * Math.min(camera.aspect, 1));
  view.getValue().setNearDistance(camera.near);
  browser.setBrowserOption("Shading", panel.options().wireframe ? "WIREFRAME" : "GOURAUD");
  refresh();
}

async function start() {
  await browser.loadURL(new X3D.MFString(panel.facts.entry));
  scene = browser.currentScene;
  browser.activeNavigationInfo.type = new X3D.MFString("NONE");
  refresh();
  drawWith(draw);
  browser.finishedEvents().addFieldCallback("viewer", refresh);
}

start().catch(error => {
  console.error(error);
  problems.damaged(panel.facts.entry);
});

// For the browser's console.
window.viewer = {
  look, camera, browser, X3D,
  shown: () => shown.map(group => factsOf(group).key),
  isBusy: () => isMoving() || browser.getLoadingObjects().size > 0,
};
