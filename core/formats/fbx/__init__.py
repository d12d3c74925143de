"""FBX for Unity and Unreal."""
