"""Remora in DeepSeek Harness: the bundle, its installer and the operations that it calls."""
