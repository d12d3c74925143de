extends SceneTree
## Runs main.tscn with the up arrow held, then looks around. Writes result.json, and a picture from
## each view of views.json.


func _initialize() -> void:
	var scene: Node3D = load("res://main.tscn").instantiate()
	var player: CharacterBody3D = scene.get_node("Player")
	root.add_child(scene)
	RenderingServer.render_loop_enabled = false
	var result := {"landed": await stand(player, 240)}
	Input.action_press("ui_up")
	await stand(player, 600)
	Input.action_release("ui_up")
	result.walked = await stand(player, 30)
	result.models = {}
	for node in scene.find_children("*", "MultiMeshInstance3D", true, false):
		if node.visibility_range_begin == 0:
			var model: String = node.get_meta("model")
			result.models[model] = result.models.get(model, 0) + node.multimesh.instance_count
	RenderingServer.render_loop_enabled = true
	var camera: Camera3D = player.get_node("Camera3D")
	var views = JSON.parse_string(FileAccess.get_file_as_string("res://views.json"))
	for name in views:
		camera.look_at_from_position(y_up(views[name][0]), y_up(views[name][1]))
		for frame in 2:
			await RenderingServer.frame_post_draw
		root.get_texture().get_image().save_png("res://%s.png" % name)
	FileAccess.open("res://result.json", FileAccess.WRITE).store_string(JSON.stringify(result))
	quit()


## Where it is after so many steps, if it is on the floor.
func stand(player: CharacterBody3D, steps: int) -> Variant:
	for step in steps:
		await physics_frame
	var place := player.global_position
	return [place.x, -place.z, place.y] if player.is_on_floor() else null


func y_up(point: Array) -> Vector3:
	return Vector3(point[0], point[2], -point[1])
