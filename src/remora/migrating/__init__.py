"""Moving in from other memory systems.

The readers run in the command's own process, which alone has the user's environment and the source's key. They yield
records in one form, which the service writes.
"""
