"""The language model and the embedding endpoint take requests and never answer."""

from functools import partial

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.provider import Provider, all_embedded
from benchmarks.faults.rig import Plan, Rig, eventually, require

_SECONDS = 900


def run(plan: Plan) -> str:
    with Provider() as provider, Rig(**provider.as_embedder, **provider.as_model) as rig:
        if plan.quick:
            rig.install()
            rig.edit("llm/endpoint.py", "_REPLY_SECONDS = ", "_REPLY_SECONDS = 2 or ")
            rig.edit("search/embedding/remote.py", "BATCH_SECONDS = ", "BATCH_SECONDS = 2 or ")
            rig.edit("llm/provider.py", "max(_FIRST_REST_SECONDS *", "max(1 *")
        rig.start()
        ledger = Ledger(rig)
        word = ledger.store()
        eventually(partial(all_embedded, rig), "The endpoint must be used.")
        status = partial(rig.call, "status")

        provider.answering.clear()
        ledger.ingest()
        ledger.verify()
        rig.turn()
        answer = rig.ask("ask", query=f"When does the supplier of {word} deliver?", seconds=0.5)
        require(answer["evidence"], "A question must get its evidence without the model.", answer)
        for field, advice in (("embedding_detail", "Check embedding_url"), ("last_error", "check the server")):
            eventually(lambda f=field, a=advice: a in (status()[f] or ""), f"Status must say {advice!r}.", _SECONDS)
        ledger.ingest()
        ledger.verify()

        provider.answering.set()

        def model_is_back() -> bool:
            # The queue looks by itself only once a minute.
            if plan.quick:
                ledger.ingest()
            now = status()
            return now["last_extraction"] and "check the server" not in (now["last_error"] or "")

        eventually(lambda: status()["embedding"] == "ready", "The endpoint must be taken up again.", _SECONDS)
        eventually(model_is_back, "Extraction must go on by itself.", _SECONDS)
        eventually(partial(all_embedded, rig), "What was written meanwhile must be embedded.", _SECONDS)
    return "Writes, keyword search and the turn went on; status named both; both came back by themselves"
