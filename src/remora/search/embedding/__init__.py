"""Turns text into vectors, with a local model or an OpenAI-style endpoint."""

from remora.search.embedding.loading import DEFAULT_MODEL, NotDownloaded, load_model
from remora.search.embedding.model import Model, quantize

__all__ = ["DEFAULT_MODEL", "Model", "NotDownloaded", "load_model", "quantize"]
