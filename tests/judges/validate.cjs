// Prints, as JSON, the errors and warnings of each tileset.json or .glb that is named.

const fs = require("node:fs");
const path = require("node:path");
const { Validators } = require("3d-tiles-validator");
const gltf = require("gltf-validator");

function complaints(issue) {
  const own = issue.severity === "INFO" ? [] : [`${issue.path}: ${issue.message}`];
  return [...own, ...(issue.causes ?? []).flatMap(complaints)];
}

async function validate(file) {
  if (file.endsWith(".json")) return (await Validators.validateTilesetFile(file)).issues.flatMap(complaints);
  const read = name => new Uint8Array(fs.readFileSync(name));
  const externalResourceFunction = async uri => read(path.join(path.dirname(file), uri));
  const { issues } = await gltf.validateBytes(read(file), { maxIssues: 0, externalResourceFunction });
  return issues.messages.filter(one => one.severity < 2).map(one => `${one.pointer}: ${one.message}`);
}

async function main(files) {
  const found = {};
  for (const file of files) found[file] = await validate(file);
  console.log(JSON.stringify(found));
}

main(process.argv.slice(2));
