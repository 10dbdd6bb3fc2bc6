"""Runs in mem0's own environment, answering one JSON line with another."""

import json
import sys
from functools import cache
from pathlib import Path

folder, model = Path(sys.argv[1]), sys.argv[2]
replies, sys.stdout = sys.stdout, sys.stderr


@cache
def bank(name):
    from mem0 import Memory

    store = {"path": str(folder / name), "on_disk": True, "embedding_model_dims": 384}
    return Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": model}},
            "vector_store": {"provider": "qdrant", "config": store},
            "llm": {"provider": "openai", "config": {"api_key": "never-used"}},
        }
    )


def add(name, memories):
    for memory in memories:
        metadata = {"turn": memory["document_id"], "created_at": memory["timestamp"]}
        bank(name).add(memory["content"], user_id="u", infer=False, metadata=metadata)


def search(name, query):
    return [hit["metadata"]["turn"] for hit in bank(name).search(query, filters={"user_id": "u"}, top_k=10)["results"]]


for line in sys.stdin:
    action, *arguments = json.loads(line)
    print(json.dumps({"add": add, "search": search}[action](*arguments)), file=replies, flush=True)
