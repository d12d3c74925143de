// 3D Tiles, drawn by three.js. The scene has y up and north along -z.

import * as THREE from "three";
import { DRACOLoader } from "three/addons/loaders/DRACOLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { EnvironmentControls, TilesRenderer } from "3d-tiles-renderer";
import * as panel from "./panel.js";

const KEYS = { KeyW: [0, 0, -1], KeyS: [0, 0, 1], KeyA: [-1, 0, 0], KeyD: [1, 0, 0], KeyQ: [0, -1, 0], KeyE: [0, 1, 0] };

const renderer = new THREE.WebGLRenderer({ antialias: true, logarithmicDepthBuffer: true });
const scene = new THREE.Scene();
const camera = new THREE.PerspectiveCamera(60);
const sun = new THREE.DirectionalLight("white", 2.6);
const local = new THREE.Group(); // The tiles' own frame, with z up.
const boxes = new THREE.Group();
const tiles = new TilesRenderer(panel.entry);
const controls = new EnvironmentControls(scene, camera, renderer.domElement);
const held = new Set();
const drawnFrom = new THREE.Matrix4();
let stale = true, whole, rootLevel, lastTime = 0;

scene.background = new THREE.Color("#8cb3e6");
sun.position.set(-0.6, 0.64, 0.48);
local.rotation.x = -Math.PI / 2;
scene.add(sun, new THREE.HemisphereLight("#e8f0ff", "#706860", 1.1), local.add(tiles.group, boxes));
document.body.append(renderer.domElement);
tiles.setCamera(camera);
tiles.manager.addHandler(/\.glb$/, new GLTFLoader(tiles.manager).setDRACOLoader(new DRACOLoader()));
// Leaves of a large world can outgrow the default cache, which would stop the refining.
tiles.lruCache.maxBytesSize *= 4;

function boxOf(tile) {
  const [x, y, z, width, , , , depth, , , , height] = tile.boundingVolume.box;
  return new THREE.Box3().setFromCenterAndSize({ x, y, z }, { x: 2 * width, y: 2 * depth, z: 2 * height });
}

// Both are [x, y, z] in the tiles' frame.
function look(from, at) {
  const inScene = ([x, y, z]) => new THREE.Vector3(x, z, -y);
  camera.position.copy(inScene(from));
  camera.lookAt(inScene(at));
  stale = true;
}

function begin() {
  const { root } = tiles;
  if (root.transform) tiles.group.applyMatrix4(new THREE.Matrix4().fromArray(root.transform).invert());
  whole = boxOf(root);
  rootLevel = root.extras.key[0];
  const across = whole.getSize(new THREE.Vector3()).length();
  const { x, y, z } = whole.getCenter(new THREE.Vector3());
  Object.assign(camera, { near: across / 1e6, far: across * 200 });
  Object.assign(controls, { minDistance: across / 1e4, cameraRadius: across / 1e5, maxAltitude: Math.PI });
  controls.adjustHeight = false;
  look([x, y - 0.65 * across, z + 0.45 * across], [x, y, z]);
  resize();
}

function resize() {
  renderer.setPixelRatio(devicePixelRatio);
  renderer.setSize(innerWidth, innerHeight);
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
  tiles.setResolution(camera, innerWidth, innerHeight);
  stale = true;
}

function fly(seconds) {
  const size = whole.getSize(new THREE.Vector3()).length();
  const speed = Math.max(whole.distanceToPoint(local.worldToLocal(camera.position.clone())), size / 30);
  for (const code of held) camera.translateOnAxis(new THREE.Vector3(...KEYS[code]), speed * seconds);
}

function dress(tile, { tint, wireframe, boxes: outlined }) {
  const color = new THREE.Color().setRGB(...panel.tintOf(rootLevel - tile.extras.key[0]), THREE.SRGBColorSpace);
  tile.engineData.scene.traverse(({ material }) => {
    if (!material) return;
    const { map, vertexColors } = material;
    const own = (material.userData.own ??= { color: material.color.clone(), map, vertexColors });
    material.setValues({ wireframe, ...(tint ? { color, map: null, vertexColors: false } : own) });
    material.needsUpdate = map !== material.map || vertexColors !== material.vertexColors;
  });
  if (outlined) boxes.add(new THREE.Box3Helper(boxOf(tile), color));
}

function frame(time) {
  const options = panel.options();
  if (whole) fly(Math.min(time - lastTime, 100) / 1000);
  lastTime = time;
  controls.update();
  camera.updateMatrixWorld();
  if (!stale && drawnFrom.equals(camera.matrixWorld)) return;
  stale = false;
  drawnFrom.copy(camera.matrixWorld);
  scene.updateMatrixWorld();
  tiles.errorTarget = options.error;
  if (!options.freeze) tiles.update();

  for (const box of [...boxes.children]) box.removeFromParent().dispose();
  const shown = [...tiles.visibleTiles];
  for (const tile of shown) dress(tile, options);
  panel.showCounts(shown.length, shown.reduce((sum, tile) => sum + tile.extras.triangles, 0));
  renderer.render(scene, camera);
}

tiles.addEventListener("load-root-tileset", begin);
tiles.addEventListener("needs-update", () => (stale = true));
tiles.addEventListener("load-error", ({ url, error }) => panel.complain(`${url}: ${error.message}`));
addEventListener("resize", resize);
addEventListener("keydown", event => event.code in KEYS && !event.ctrlKey && !event.metaKey && held.add(event.code));
addEventListener("keyup", event => held.delete(event.code));
addEventListener("blur", () => held.clear());
panel.onChange(() => (stale = true));
panel.explain("Drag to pan, right-drag to turn, scroll to zoom. Fly with W A S D Q E.");
renderer.setAnimationLoop(frame);

// For the browser's console.
window.viewer = {
  look, scene, camera, tiles,
  shown: () => [...tiles.visibleTiles].map(tile => tile.extras.key),
  isBusy: () => stale || !whole || tiles.stats.queued + tiles.stats.downloading + tiles.stats.parsing > 0,
};
