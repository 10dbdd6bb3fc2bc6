"""The playbook: a few short rules that are in front of the model on every turn."""
