shader_type spatial;
render_mode blend_mix, depth_draw_never, cull_disabled;

// Colour and opacity by depth.
uniform sampler2D depths : source_color, filter_linear_mipmap, repeat_disable;
uniform float ripple_size = 0.9;
uniform float ripple_strength = 0.22;

varying vec2 place;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xz;
}

float chance(vec2 cell) {
	vec3 mixed = fract(cell.xyx * vec3(0.1379, 0.1193, 0.1571));
	mixed += dot(mixed, mixed.yzx + 27.17);
	return fract((mixed.x + mixed.y) * mixed.z);
}

// The slope of value noise. It is flat where a pixel is wider than its cells.
vec2 ripples(vec2 at) {
	vec2 cell = floor(at), part = fract(at);
	float first = chance(cell);
	vec2 rises = vec2(chance(cell + vec2(1.0, 0.0)), chance(cell + vec2(0.0, 1.0))) - first;
	float twist = chance(cell + 1.0) - first - rises.x - rises.y;
	vec2 slope = 6.0 * part * (1.0 - part) * (rises + twist * smoothstep(0.0, 1.0, part.yx));
	return slope * (1.0 - smoothstep(0.2, 1.2, length(fwidth(at))));
}

void fragment() {
	vec4 water = texture(depths, UV);
	vec2 at = place / ripple_size, slope = vec2(0.0);
	mat2 turn = mat2(vec2(0.8, 0.6), vec2(-0.6, 0.8));
	slope += 0.25 * ripples(0.13 * at + 0.05 * TIME);
	slope += 0.5 * ripples(turn * at - 0.3 * TIME) * turn;
	slope += 0.4 * turn * ripples(2.7 * at * turn + 0.5 * TIME);
	// No ripple may mirror what lies below the horizon.
	slope *= min(ripple_strength, 0.7 * abs(dot(NORMAL, VIEW)));
	NORMAL = normalize(NORMAL + (VIEW_MATRIX * vec4(slope.x, 0.0, slope.y, 0.0)).xyz);
	// A low glance sees the sky in it, and less of the bed.
	float mirrored = pow(1.0 - clamp(dot(NORMAL, VIEW), 0.0, 1.0), 4.0);
	ALBEDO = water.rgb * (1.0 - 0.6 * mirrored);
	ALPHA = mix(water.a, min(4.0 * water.a, 1.0), mirrored);
	ROUGHNESS = 0.1;
	SPECULAR = 0.35;
}
