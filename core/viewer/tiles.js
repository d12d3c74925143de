// 3D Tiles, drawn by three.js.

import * as THREE from "three";
import { DRACOLoader } from "three/addons/loaders/DRACOLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { TilesRenderer } from "3d-tiles-renderer";
import { Ground, boxInScene, inScene, solid } from "./ground.js";
import { begin, camera, drawWith, isMoving, look, recheck, redraw } from "./navigation.js";
import * as panel from "./panel.js";
import * as problems from "./problems.js";

// A state that the renderer does not know. It takes its own FAILED for done, and drops the coarse tile.
const PAUSED = -2;

const renderer = new THREE.WebGLRenderer({ antialias: true, logarithmicDepthBuffer: true });
const scene = new THREE.Scene();
const sun = new THREE.DirectionalLight("white", 2.6);
const local = new THREE.Group(); // The tiles' own frame, with z up.
const boxes = new THREE.Group();
const tiles = new TilesRenderer(panel.facts.entry);
const solids = new WeakMap(); // By a tile's scene.
const blamed = new WeakMap(); // By tile: the address that last failed.
const placing = new THREE.Matrix4(); // From the Earth's frame to the tiles' own.
let choosing = 0, isDrawing = false;

scene.background = new THREE.Color("#8cb3e6");
sun.position.set(-0.6, 0.64, 0.48);
local.rotation.x = -Math.PI / 2;
scene.add(sun, new THREE.HemisphereLight("#e8f0ff", "#706860", 1.1), local.add(tiles.group), boxes);
panel.stage.append(renderer.domElement);
tiles.setCamera(camera);
tiles.manager.addHandler(/\.glb$/, new GLTFLoader(tiles.manager).setDRACOLoader(new DRACOLoader()));
// Leaves of a large world can outgrow the default cache, which would stop the refining.
tiles.lruCache.maxBytesSize *= 4;

// A leaf with many trees comes in parts, which share its key.
const shown = () => [...new Map([...tiles.visibleTiles].map(({ extras: { key } }) => [String(key), key])).values()];

function boxOf(tile) {
  const [x, y, z, width, , , , depth, , , , height] = tile.boundingVolume.box;
  return boxInScene([x, y, z], [2 * width, 2 * depth, 2 * height]);
}

// Of the tiles in use. Out of view there may be none, and the finest that are loaded stand in.
function solidsOn(ray, tile = tiles.root) {
  if (!tile.traversal || !ray.intersectsBox(boxOf(tile))) return [];
  const own = solids.get(tile.engineData.scene) ?? [];
  if (own.length && tiles.activeTiles.has(tile)) return own;
  const finer = tile.children.flatMap(child => solidsOn(ray, child));
  return finer.length ? finer : own;
}

function keepSolids(model) {
  const found = [];
  model.updateMatrixWorld(true);
  model.traverse(({ isMesh, isInstancedMesh, geometry, matrixWorld }) => {
    if (isMesh && !isInstancedMesh) found.push(solid(geometry, placing.clone().multiply(matrixWorld)));
  });
  solids.set(model, found);
}

function start() {
  const { root } = tiles;
  if (root.transform) placing.fromArray(root.transform).invert().decompose(tiles.group.position, tiles.group.quaternion, tiles.group.scale);
  begin(new Ground(boxOf(root), solidsOn, root.transform && inScene(tiles.group.position)));
}

function retryLater({ tile, url: own, error }) {
  if (!tile) return problems.failed(own, () => (tiles.resetFailedTiles(), redraw()));
  // The fault may lie with the file of models that tiles share.
  const url = new URL(error.message.match(/load buffer "(.+)"/)?.[1] ?? own, own).href;
  if (url !== blamed.get(tile)) problems.forget(blamed.get(tile) ?? own);
  blamed.set(tile, url);
  tile.internal.loadingState = PAUSED;
  problems.failed(url, () => {
    if (!tiles.lruCache.isUsed(tile)) problems.forget(url);
    if (tile.internal.loadingState !== PAUSED) return;
    tiles.lruCache.remove(tile);
    chooseSoon();
  });
}

function dress(tile, { tint, wireframe, boxes: outlined }) {
  const color = new THREE.Color().setRGB(...panel.tintOf(tiles.root.extras.key[0] - tile.extras.key[0]), THREE.SRGBColorSpace);
  tile.engineData.scene.traverse(({ material, isInstancedMesh }) => {
    if (!material || isInstancedMesh) return;
    const { map, vertexColors } = material;
    const own = (material.userData.own ??= { color: material.color.clone(), map, vertexColors });
    // Water takes its outline from its image.
    const isTinted = tint && !(material.transparent && own.map);
    material.setValues({ wireframe, ...(isTinted ? { color, map: null, vertexColors: false } : own) });
    material.needsUpdate = map !== material.map || vertexColors !== material.vertexColors;
  });
  if (outlined) boxes.add(new THREE.Box3Helper(boxOf(tile), color));
}

function choose() {
  const { error, freeze } = panel.options();
  scene.updateMatrixWorld();
  tiles.setResolution(camera, innerWidth, innerHeight);
  tiles.errorTarget = error;
  if (!freeze) tiles.update();
}

// Most tiles that arrive wait for their siblings, and change nothing in the picture.
function chooseSoon() {
  choosing ||= requestAnimationFrame(() => {
    choosing = 0;
    choose();
  });
}

function draw() {
  isDrawing = true;
  choose();
  isDrawing = false;
  for (const box of [...boxes.children]) box.removeFromParent().dispose();
  const options = panel.options(), visible = [...tiles.visibleTiles];
  for (const tile of visible) dress(tile, options);
  panel.showCounts(shown().length, visible.reduce((sum, tile) => sum + tile.extras.triangles, 0));
  const size = new THREE.Vector2(innerWidth, innerHeight);
  if (renderer.getPixelRatio() !== devicePixelRatio || !renderer.getSize(new THREE.Vector2()).equals(size)) {
    renderer.setDrawingBufferSize(...size, devicePixelRatio);
  }
  renderer.render(scene, camera);
}

tiles.addEventListener("load-root-tileset", start);
tiles.addEventListener("load-model", event => keepSolids(event.scene));
for (const type of ["load-model", "load-tileset"]) tiles.addEventListener(type, ({ tile, url }) => problems.forget(blamed.get(tile) ?? url));
tiles.addEventListener("load-error", retryLater);
tiles.addEventListener("needs-update", chooseSoon);
// A change during `draw` is in its picture already, but the new ground may lift the camera.
tiles.addEventListener("tile-visibility-change", () => (isDrawing ? recheck() : redraw()));
drawWith(draw);

// For the browser's console.
window.viewer = {
  look, redraw, scene, camera, tiles, renderer, shown,
  isBusy: () => isMoving() || choosing > 0 || !tiles.root || tiles.stats.queued + tiles.stats.downloading + tiles.stats.parsing > 0,
};
