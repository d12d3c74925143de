// What the camera stands on and turns around: ground and water, but not trees.
// The scene has y up and north along -z.

import * as THREE from "three";

const BOTH_SIDES = new THREE.MeshBasicMaterial({ side: THREE.DoubleSide });
// Where there is no ground below, the nearest towards the middle counts: these shares of the way.
const INWARDS = [0, 0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1];

export const inScene = ([x, y, z]) => new THREE.Vector3(x, z, -y);

// From a centre and a size with z up.
export function boxInScene(centre, [width, depth, height]) {
  return new THREE.Box3().setFromCenterAndSize(inScene(centre), { x: width, y: height, z: depth });
}

// A mesh that is not drawn. `matrix` leads to the frame with z up.
export function solid(geometry, matrix = new THREE.Matrix4()) {
  const mesh = new THREE.Mesh(geometry, BOTH_SIDES);
  mesh.matrixWorld.makeRotationX(-Math.PI / 2).multiply(matrix);
  return mesh;
}

export class Ground extends THREE.Object3D {
  // `solidsOn(ray)` gives the meshes that a ray may meet. `planet` is a globe's centre.
  constructor(box, solidsOn, planet) {
    super();
    Object.assign(this, { box, solidsOn, planet });
    this.across = box.getSize(new THREE.Vector3()).length();
    this.middle = box.getCenter(new THREE.Vector3());
    // Eye height, but for terrains that are too small or too wide for it.
    this.clearance = THREE.MathUtils.clamp(1.7, this.across / 20_000, this.across / 200);
  }

  raycast(raycaster, hits) {
    for (const mesh of this.solidsOn(raycaster.ray)) mesh.raycast(raycaster, hits);
    return false;
  }

  upAt(point) {
    return this.planet ? point.clone().sub(this.planet).normalize() : new THREE.Vector3(0, 1, 0);
  }

  heightOf(point) {
    return this.planet ? point.distanceTo(this.planet) : point.y;
  }

  // The surfaces above and below a point, from the lowest up.
  surfacesAt(point) {
    const up = this.upAt(point), reach = this.across + (this.planet ? this.heightOf(point) : this.across);
    const caster = new THREE.Raycaster(point.clone().addScaledVector(up, this.across), up.clone().negate(), 0, reach);
    return caster.intersectObject(this).reverse().map(hit => {
      const normal = hit.face.normal.applyNormalMatrix(new THREE.Matrix3().getNormalMatrix(hit.object.matrixWorld));
      return { height: this.heightOf(hit.point), isCeiling: normal.dot(up) < -0.5 };
    });
  }

  // The height of what an eye that has come from `before` must stay above. It may be in a cave.
  floorFor(eye, before) {
    const nearest = this.box.clampPoint(eye, new THREE.Vector3());
    const top = Math.max(this.heightOf(eye), this.heightOf(before));
    for (const share of INWARDS) {
      let floor;
      for (const { height, isCeiling } of this.surfacesAt(nearest.clone().lerp(this.middle, share))) {
        if (!isCeiling) floor = height;
        else if (floor !== undefined && height > Math.max(top, floor + this.clearance)) break;
      }
      if (floor !== undefined) return floor;
    }
    return this.heightOf(this.middle.clone().setY(this.box.min.y));
  }
}
