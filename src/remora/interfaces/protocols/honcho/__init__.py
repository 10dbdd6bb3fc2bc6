"""Honcho v3. A workspace is a project, a peer a speaker or an observer, and a conclusion a fact."""

from remora.interfaces.protocols.endpoints import Api
from remora.interfaces.protocols.honcho import conclusions, context, directory, messages

API = Api("Honcho", directory.root, directory.endpoint, messages.endpoint, conclusions.endpoint, context.endpoint)
