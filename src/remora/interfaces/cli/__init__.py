"""The `remora` command."""
