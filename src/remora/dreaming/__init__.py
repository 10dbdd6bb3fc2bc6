"""Consolidation: observations and rule candidates from facts, and tidying."""
