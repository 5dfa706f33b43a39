"""The HTTP server: OpenAI's audio API, WebSockets for live audio, and the page."""
