"""QuadTerra in Blender. Worker processes import `work`, so nothing here imports bpy until asked."""


def register() -> None:
    from . import registration

    registration.register()


def unregister() -> None:
    from . import registration

    registration.unregister()
