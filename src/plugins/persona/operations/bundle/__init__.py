"""One character as one JSON file. docs/moving-house.md has the format."""

from persona.operations.bundle.exporting import export_bundle
from persona.operations.bundle.format import MAX_BUNDLE_BYTES, looks_like_bundle
from persona.operations.bundle.importing import import_bundle

__all__ = ["MAX_BUNDLE_BYTES", "export_bundle", "import_bundle", "looks_like_bundle"]
