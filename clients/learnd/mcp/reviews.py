"""The tool about past reviews."""

from learnd.mcp.tool import Tool

TOOLS: list[Tool] = []
