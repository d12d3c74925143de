"""How layers lie on a terrain's base. The kinds of layer are in `core.layers`."""
