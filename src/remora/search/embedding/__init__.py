"""Turns text into vectors, with a local model or an OpenAI-style endpoint."""

from remora.search.embedding.embeddings import Embeddings
from remora.search.embedding.loading import NotDownloaded, load_model
from remora.search.embedding.model import Model, quantize
from remora.settings import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL", "Embeddings", "Model", "NotDownloaded", "load_model", "quantize"]
