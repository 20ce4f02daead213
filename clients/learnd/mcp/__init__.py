"""`learnd mcp`: the stdio adapter. It translates tool calls to the SDK, and holds no rule."""
