"""The environments: event extraction and NetHack."""
