"""What a run does: wires sources, extraction and the lake together."""
