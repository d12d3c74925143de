// The controls and counts, which both renderers share.

const element = id => document.getElementById(id);
const TINTS = [
  [0.88, 0.31, 0.24], [0.96, 0.63, 0.27], [0.94, 0.86, 0.35], [0.39, 0.71, 0.39],
  [0.24, 0.67, 0.78], [0.35, 0.35, 0.75], [0.75, 0.47, 0.78],
];

export const entry = document.body.dataset.entry;
export const tintOf = depth => TINTS[depth % TINTS.length];

export function options() {
  const ticked = ["tint", "boxes", "wireframe", "freeze"].map(id => [id, element(id).checked]);
  return { ...Object.fromEntries(ticked), error: 2 ** element("error").value };
}

export function setError(pixels) {
  element("error").value = Math.log2(pixels);
  showError();
}

export function onChange(listener) {
  element("panel").addEventListener("input", listener);
}

export function showCounts(tiles, triangles) {
  element("tiles").value = tiles.toLocaleString("en");
  element("triangles").value = triangles.toLocaleString("en");
}

export function explain(text) {
  element("help").textContent = text;
}

export function complain(text) {
  element("problem").textContent = text;
}

function showError() {
  element("pixels").value = +options().error.toPrecision(3);
}

onChange(showError);
showError();
