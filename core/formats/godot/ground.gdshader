// The ground of a QuadTerra terrain. Places are in metres, with x east, y north and z up.
shader_type spatial;

$constants

// The tile's own images. Each channel of the weights belongs to one layer.
uniform sampler2D baked : filter_linear_mipmap_anisotropic, repeat_disable;
uniform sampler2D normals : filter_linear_mipmap_anisotropic, repeat_disable;
uniform sampler2D weights_0 : filter_linear_mipmap_anisotropic, repeat_disable;
uniform sampler2D weights_1 : filter_linear_mipmap_anisotropic, repeat_disable;
uniform sampler2D weights_2 : filter_linear_mipmap_anisotropic, repeat_disable;
uniform sampler2D weights_3 : filter_linear_mipmap_anisotropic, repeat_disable;
// Colour and height; the normal's x and y, and roughness.
uniform sampler2DArray albedos : filter_linear_mipmap_anisotropic, repeat_enable;
uniform sampler2DArray reliefs : filter_linear_mipmap_anisotropic, repeat_enable;

uniform int layer_count;
// The slice of the arrays, the size in metres, and 1 to hide the repetition.
uniform vec3 layers[16];
// The average colour and roughness that are to show, and those that the images have.
uniform vec4 tints[16];
uniform vec4 means[16];
uniform float fade_distance;

varying vec3 position;

struct Texel {
	vec4 albedo;
	vec3 relief;
};

vec3 z_up(vec3 v) {
	return vec3(v.x, -v.z, v.y);
}

// The renderers differ in what they make of source_color, so colours are converted here.
vec3 to_linear(vec3 c) {
	return mix(c / 12.92, pow((c + 0.055) / 1.055, vec3(2.4)), step(0.04045, c));
}

vec3 to_srgb(vec3 c) {
	return mix(c * 12.92, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, c));
}

float wave(vec3 place) {
	vec3 warp = sin(cross(place, WAVE_TURN)) * WAVE_WARP;
	warp = sin(cross(place, WAVE_SECOND_TURN) + warp) * WAVE_WARP;
	return dot(sin(place + warp), vec3(1.0 / 3.0));
}

Texel fetch(int layer, vec2 place, vec2 dx, vec2 dy) {
	vec2 down = vec2(1.0, -1.0);
	vec3 at = vec3(place * down, layers[layer].x);
	vec4 albedo = textureGrad(albedos, at, dx * down, dy * down);
	vec3 relief = textureGrad(reliefs, at, dx * down, dy * down).rgb;
	return Texel(
		vec4(to_linear(albedo.rgb) / means[layer].rgb, albedo.a - 0.5),
		vec3(relief.xy * 2.0 - 1.0, relief.z / means[layer].a)
	);
}

// One projection: two shifted copies of the images, of which the higher shows, and a large one.
Texel project(int layer, vec2 place, vec2 dx, vec2 dy, float region, float far) {
	float shuffle = layers[layer].z;
	vec2 shift = 2.0 * shuffle * PATCH_SHIFT.xy;
	Texel even = fetch(layer, place + floor(region + 0.5) * shift, dx, dy);
	Texel odd = fetch(layer, place + (floor(region) + 0.5) * shift, dx, dy);
	Texel large = fetch(layer, place / LARGE_SCALE, dx / LARGE_SCALE, dy / LARGE_SCALE);
	float lead = (0.5 - abs(2.0 * fract(region) - 1.0)) * PATCH_SHARPNESS;
	lead = clamp(lead + (odd.albedo.a - even.albedo.a) * PATCH_BY_HEIGHT + 0.5, 0.0, 1.0);
	vec4 albedo = mix(even.albedo, odd.albedo, lead);
	albedo.rgb *= mix(vec3(1.0), large.albedo.rgb, far * shuffle);
	albedo.a += large.albedo.a * LARGE_HEIGHT * shuffle;
	vec3 relief = mix(even.relief, odd.relief, lead);
	return Texel(albedo, relief + vec3(large.relief.xy * far * shuffle, 0.0));
}

void vertex() {
	position = z_up(VERTEX);
}

void fragment() {
	mat3 to_view = mat3(VIEW_MATRIX) * mat3(MODEL_MATRIX);
	vec3 bent = texture(normals, UV).rgb * 2.0 - 1.0;
	vec3 normal = normalize(z_up((TANGENT * bent.x + BINORMAL * bent.y + NORMAL * bent.z) * to_view));
	vec3 base = to_linear(texture(baked, UV).rgb);
	mat4 weights = mat4(
		texture(weights_0, UV), texture(weights_1, UV), texture(weights_2, UV), texture(weights_3, UV)
	);
	vec3 dx = dFdx(position);
	vec3 dy = dFdy(position);
	float near = clamp((1.0 - length(VERTEX) / fade_distance) / (1.0 - FADE_START), 0.0, 1.0);

	vec3 sides = pow(abs(normal) + 1e-4, vec3(SIDE_SHARPNESS));
	sides = max(sides / dot(sides, vec3(1.0)) - SIDE_CUTOFF, 0.0);
	sides /= dot(sides, vec3(1.0));

	float mottle = wave(position * MOTTLE_FREQUENCIES.x) + wave(position * MOTTLE_FREQUENCIES.y)
		+ wave(position * MOTTLE_FREQUENCIES.z);
	vec4 sum = vec4(0.0); // Colour and roughness.
	vec3 bumps = vec3(0.0);
	float scores = 0.0;
	float rest = 1.0;
	for (int n = 0; n < layer_count; n++) {
		vec4 four = weights[n / 4];
		float weight = four[n % 4];
		if (weight * near <= 0.0) {
			continue;
		}
		vec3 p = position / layers[n].y;
		vec3 px = dx / layers[n].y;
		vec3 py = dy / layers[n].y;
		float region = wave(p * PATCH_FREQUENCY) * PATCH_STEPS / 2.0;
		float far = min(length(VERTEX) / layers[n].y / LARGE_DISTANCE, 1.0) * LARGE_STRENGTH;

		vec4 albedo = vec4(0.0);
		vec4 relief = vec4(0.0); // The bump, and roughness.
		if (sides.x > 0.0) {
			Texel texel = project(n, p.yz, px.yz, py.yz, region, far);
			albedo += sides.x * texel.albedo;
			relief += sides.x * vec4(0.0, texel.relief);
		}
		if (sides.y > 0.0) {
			Texel texel = project(n, p.xz, px.xz, py.xz, region, far);
			albedo += sides.y * texel.albedo;
			relief += sides.y * vec4(texel.relief.x, 0.0, texel.relief.yz);
		}
		if (sides.z > 0.0) {
			Texel texel = project(n, p.xy, px.xy, py.xy, region, far);
			albedo += sides.z * texel.albedo;
			relief += sides.z * vec4(texel.relief.xy, 0.0, texel.relief.z);
		}

		float score = pow(weight * exp2(albedo.a * BLEND_BY_HEIGHT), BLEND_SHARPNESS);
		albedo.rgb *= 1.0 + mottle * MOTTLE * layers[n].z;
		sum += score * vec4(albedo.rgb, relief.w) * tints[n];
		bumps += score * relief.xyz;
		scores += score;
		rest -= weight;
	}

	// The rest of the weight shows the baked colour, and so does all from afar.
	near /= scores + pow(max(rest, 1e-4), BLEND_SHARPNESS);
	vec3 color = clamp(base + (sum.rgb - base * scores) * near, 0.0, 1.0);
	normal += bumps * near;

	ALBEDO = OUTPUT_IS_SRGB ? to_srgb(color) : color;
	ROUGHNESS = clamp(1.0 + (sum.a - scores) * near, 0.0, 1.0);
	SPECULAR = sqrt(MIRRORED * (1.0 - ROUGHNESS) / 0.16);
	NORMAL = normalize(to_view * vec3(normal.x, normal.z, -normal.y));
}
