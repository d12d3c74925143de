extends SceneTree
## Follows plan.json: pictures and counts from each view, then rays. Writes result.json.


func _initialize() -> void:
	var plan = JSON.parse_string(FileAccess.get_file_as_string("res://plan.json"))
	var camera := Camera3D.new()
	camera.fov = 60
	camera.far = 1e6
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_COLOR
	camera.environment.background_color = Color(plan.background)
	camera.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	camera.environment.ambient_light_color = Color(0.45, 0.45, 0.45)
	var sun := DirectionalLight3D.new()
	sun.rotation_degrees = Vector3(-40, -50, 0)
	root.add_child(camera)
	root.add_child(sun)
	var results := {}
	for name in plan.scenes:
		var terrain: Node3D = load("res://%s/terrain.tscn" % name).instantiate()
		root.add_child(terrain)
		results[name] = await inspect(terrain, camera, name, plan.scenes[name])
		terrain.free()
	FileAccess.open("res://result.json", FileAccess.WRITE).store_string(JSON.stringify(results))
	quit()


func inspect(terrain: Node3D, camera: Camera3D, name: String, plan: Dictionary) -> Dictionary:
	var result := {"terrain": terrain.get_meta("terrain"), "tiles": {}, "drawn": [], "hits": []}
	result.models = {}
	for tile in terrain.get_children():
		var instance: MeshInstance3D = tile.get_node("Mesh")
		# So that the counts take in the tiles behind the camera too.
		instance.extra_cull_margin = 16384
		var mesh: ArrayMesh = instance.mesh
		var texture: Texture2D = mesh.surface_get_material(0).albedo_texture
		for child in tile.get_children():
			if child is MultiMeshInstance3D:
				child.extra_cull_margin = 16384
				result.models[child.get_meta("model")] = child.multimesh.mesh.resource_name
		result.tiles[tile.name] = {
			"traits": tile.get_meta("traits"),
			"compressed": mesh.surface_get_format(0) & Mesh.ARRAY_FLAG_COMPRESS_ATTRIBUTES != 0,
			"has_lods": RenderingServer.mesh_get_surface(mesh.get_rid(), 0).has("lods"),
			"has_mipmaps": texture != null and texture.get_image().has_mipmaps(),
		}
	await physics_frame
	for view in plan.views:
		camera.look_at_from_position(y_up(view[0]), y_up(view[1]))
		camera.near = view[2]
		for frame in 2:
			await RenderingServer.frame_post_draw
		root.get_texture().get_image().save_png("res://%s-%d.png" % [name, len(result.drawn)])
		result.drawn.append(
			root.get_render_info(Viewport.RENDER_INFO_TYPE_VISIBLE, Viewport.RENDER_INFO_PRIMITIVES_IN_FRAME)
		)
	await physics_frame
	for ray in plan.rays:
		var query := PhysicsRayQueryParameters3D.create(y_up(ray[0]), y_up(ray[1]))
		var hit := root.world_3d.direct_space_state.intersect_ray(query)
		result.hits.append([hit.position.x, -hit.position.z, hit.position.y] if hit else null)
	return result


func y_up(point: Array) -> Vector3:
	return Vector3(point[0], point[2], -point[1])
