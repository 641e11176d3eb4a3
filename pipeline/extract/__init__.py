"""Lines to runs, events and facts. Pure: frames in, frames out."""
