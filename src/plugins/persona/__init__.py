"""Two Markdown files become a character that talks on QQ."""

# NoneBot sets this before it runs a plugin. The CLI and the engine import the package without it.
if "__plugin__" in globals():
    from persona.plugin import __plugin_meta__ as __plugin_meta__
