// QuadLOD and X3D, drawn by X_ITE.
// The scene access interface stops at Inlines and PROTOs, so the walk uses the nodes behind it.

import X3D from "x_ite";
import * as panel from "./panel.js";

const FOCAL_PIXELS = 1080 / (2 * Math.tan(Math.PI / 6)); // As in tiles/choosing.py.
const EDGES = [0, 1, 3, 2, 0, 4, 5, 7, 6, 4, -1, 1, 5, -1, 2, 6, -1, 3, 7, -1];

const canvas = X3D.createBrowser();
const { browser } = canvas;
const originals = new WeakMap();
let root, sensed;

for (const option of ["splashScreen", "notifications"]) canvas.setAttribute(option, "false");
document.body.append(canvas);
await browser.loadURL(new X3D.MFString(panel.entry));
const scene = browser.currentScene;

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

function dress(group, { tint, boxes }) {
  const facts = factsOf(group);
  const color = () => new X3D.SFColor(...panel.tintOf(root.key[0] - facts.key[0]));
  if (tint !== Boolean(facts.tint)) {
    for (const shape of [...group.children].filter(node => node.geometry && node !== facts.box)) {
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
  const sensors = [], shown = [...walk([...scene.rootNodes], sensors)];
  if (!root && shown.length) {
    root = sensors[0]?.[1] ?? factsOf(shown[0]);
    panel.setError(root.screen_error);
    // VRML97 cannot say what a viewpoint turns around.
    const [x, y, z] = shown.reduce((sum, { bboxCenter }) => sum.add(bboxCenter), new X3D.SFVec3f()).divide(shown.length);
    scene.getNamedNode("Overview").centerOfRotation = new X3D.SFVec3f(x, z, -y);
  }
  const options = panel.options();
  for (const group of shown) dress(group, options);
  for (const [sensor, facts] of sensors) steer(sensor, facts, options);
  // X_ITE's sensors act on the frame before, so every change needs one more.
  const state = String([shown.map(group => factsOf(group).key), browser.activeViewpoint?.getValue().getCameraSpaceMatrix()]);
  if (state !== sensed) browser.addBrowserEvent();
  sensed = state;
  panel.showCounts(shown.length, shown.reduce((sum, group) => sum + factsOf(group).triangles, 0));
  return shown;
}

// Both are [x, y, z] with z up. A viewpoint's own frame has y up.
function look(from, at) {
  const [start, end] = [from, at].map(([x, y, z]) => new X3D.SFVec3f(x, z, -y));
  const way = end.subtract(start).normalize(), view = scene.getNamedNode("Overview");
  const pitch = new X3D.SFRotation(1, 0, 0, Math.asin(way.y));
  view.position = start;
  view.centerOfRotation = end;
  view.orientation = pitch.multiply(new X3D.SFRotation(0, 1, 0, Math.atan2(-way.x, -way.z)));
  view.getValue().resetUserOffsets();
}

panel.onChange(() => {
  browser.setBrowserOption("Shading", panel.options().wireframe ? "WIREFRAME" : "GOURAUD");
  refresh();
});
panel.explain("Drag to turn, middle-drag to pan, scroll to zoom. Right-click for the Fly viewer.");
setInterval(refresh, 100);

// For the browser's console.
window.viewer = {
  look, browser, X3D,
  shown: () => refresh().map(group => factsOf(group).key),
  isBusy: () => browser.getLoadingObjects().size > 0,
};
