"""Long-term memory for DeepSeek Harness and other coding agents."""

__version__ = "0.1.0"
