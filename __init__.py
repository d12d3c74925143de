"""QuadTerra: heightmaps and voxels as nested level-of-detail tile sets."""


def register() -> None:
    from . import addon

    addon.register()


def unregister() -> None:
    from . import addon

    addon.unregister()
