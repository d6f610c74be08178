"""The MCP server: the library as tools for other programs."""
