"""Hindsight. A bank is a project, what is retained a document or a conversation, and a mental model a page."""

from remora.interfaces.protocols.endpoints import Api
from remora.interfaces.protocols.hindsight import banks, documents, pages, recalling, retaining

API = Api("Hindsight", banks.root, *(module.endpoint for module in (banks, retaining, recalling, documents, pages)))
