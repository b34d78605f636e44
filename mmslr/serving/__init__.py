"""The server behind ``mmslr serve``, and its page. docs/serving.md describes the routes."""
