"""One chat interface with two back ends: an OpenAI-compatible server, or a local model."""
