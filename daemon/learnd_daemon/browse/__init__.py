"""What a person sees of a workspace: its map and its lists."""
