// The controls and counts, which both renderers share.

const element = id => document.getElementById(id);
const TINTS = [
  [0.88, 0.31, 0.24], [0.96, 0.63, 0.27], [0.94, 0.86, 0.35], [0.39, 0.71, 0.39],
  [0.24, 0.67, 0.78], [0.35, 0.35, 0.75], [0.75, 0.47, 0.78],
];

export const facts = JSON.parse(element("facts").textContent);
export const stage = element("stage");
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

export function onOverview(listener) {
  element("overview").addEventListener("click", listener);
}

export function complain(text) {
  // Writing the same again would end a selection that the user is about to copy.
  if (element("problem").textContent !== text) element("problem").textContent = text;
}

function showError() {
  element("pixels").value = +options().error.toPrecision(3);
}

onChange(showError);
showError();
element("controls").open = innerWidth > 600 && innerHeight > 450;
