import hashlib
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from remora.errors import Invalid, Unavailable
from remora.search.embedding import DEFAULT_MODEL, NotDownloaded, load_model, local, quantize
from remora.search.embedding.loading import cache_folder

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EXPORTED_MODEL = "Xenova/all-MiniLM-L6-v2"
TEXTS = [
    "We moved the orders table to PostgreSQL because SQLite locked under load.",
    "订单表已经迁到 PostgreSQL，因为高峰期 SQLite 会锁库。",
    "ok",
    "def parse_config(path):\n    return tomllib.loads(path.read_text())  # ＵＴＦ－８ 🙂",
]


@pytest.fixture(scope="module")
def multilingual():
    return load_model(DEFAULT_MODEL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A user's own copy of a model, and an empty cache."""
    folder = tmp_path / "模型 copy"
    folder.mkdir()
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        shutil.copyfile(hf_hub_download(ENGLISH_MODEL, file), folder / file)
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    yield folder
    shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def mirror(folder):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.authorizations.add(self.headers["Authorization"])
            listing = [{"type": "file", "path": file.name, "size": 1, "oid": "0"} for file in folder.iterdir()]
            body = (
                json.dumps(listing).encode() if "/api/" in self.path else (folder / Path(self.path).name).read_bytes()
            )
            body = body if server.working else b"{}"
            self.send_response(200 if server.working else 403)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.url, server.working, server.authorizations = f"http://127.0.0.1:{server.server_port}", True, set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", [ENGLISH_MODEL, EXPORTED_MODEL])
def test_vectors_agree_with_the_published_float_export(name):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(EXPORTED_MODEL, "tokenizer.json")).compile()
    export = local.onnxruntime.InferenceSession(hf_hub_download(EXPORTED_MODEL, "onnx/model.onnx"))
    cosines = []
    for text, vector in zip(TEXTS, load_model(name).encode(TEXTS), strict=True):
        ids = np.array([tokenizer.encode(text, padding=None).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        reference = export.run(None, inputs)[0][0].mean(axis=0)
        cosines.append(vector @ reference / np.linalg.norm(reference))
    # Rounding costs most on a text of one word.
    assert min(cosines) > 0.95 and np.mean(cosines) > 0.98


def test_sentencepiece_gives_the_ids_that_the_model_was_trained_on(multilingual):
    from tokenizers import Tokenizer

    published = Tokenizer.from_file(hf_hub_download(DEFAULT_MODEL, "tokenizer.json")).compile()
    for text in [*TEXTS, "unknown 𓀀 glyph"]:
        assert multilingual._token_ids(text) == published.encode(text).ids


def test_a_question_finds_its_answer_in_another_language(multilingual):
    vectors = multilingual.encode(["我家的猫喜欢晒太阳。", TEXTS[1], "Lunch is at noon on Fridays."])
    assert np.argmax(vectors @ multilingual.encode_query("Which database holds the orders?")) == 1


def test_any_text_gives_a_unit_vector(multilingual):
    vectors = multilingual.encode(["", " \n", "\ud800\0", "长" * 1_000_000])
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 4, abs=1e-5)
    assert multilingual.encode([]).shape == (0, multilingual.dimensions)


def test_batches_cut_short_by_queries_are_run_again(multilingual, monkeypatch):
    monkeypatch.setattr(local, "MAX_PAUSE_SECONDS", 0.1)
    texts = TEXTS * 6
    undisturbed = multilingual.encode(texts)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(multilingual.encode, texts)
        while not running.done():
            multilingual.encode_query("orders")
    assert running.result() == pytest.approx(undisturbed, abs=1e-5)


def test_e5_models_get_their_prefixes():
    model = load_model("intfloat/e5-small-v2")
    assert model.encode_query("tea") == pytest.approx(model._run([model._token_ids("query: tea")])[0])
    assert model.encode(["tea"]) == pytest.approx(model._run([model._token_ids("passage: tea")]))


def test_quantize_keeps_direction():
    rounded = quantize(np.array([[0.1, -0.4, 0.3], [0, 0, 0]], np.float32))
    assert rounded.dtype == np.int8
    assert rounded.tolist() == [[32, -127, 95], [0, 0, 0]]


def test_a_cached_model_loads_without_the_hub_or_the_converter(multilingual):
    script = (
        "import os, sys; from remora.search.embedding import *; assert 'numpy' not in sys.modules;"
        "sys.executable = None; load_model(DEFAULT_MODEL); assert os.environ['ORT_DISABLE_TELEMETRY'] == '1';"
        "assert not {'onnx', 'huggingface_hub', 'tokenizers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_mirror_serves_one_download_to_everyone_and_sees_no_token(mirror, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    with pytest.raises(NotDownloaded, match="remora setup"):
        load_model("team/model", download=False, mirror=mirror.url)
    assert not mirror.authorizations

    said = []
    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load_model, "team/model", mirror=mirror.url + "/", progress=said.append) for _ in "ab"]
    assert [load.result().name for load in loads] == ["team/model"] * 2
    assert "Downloading the embedding model: 91 of 91 MB" in said
    assert said.count("Preparing the embedding model") == 1
    assert mirror.authorizations == {None}


def test_a_failed_download_says_what_to_do(mirror):
    mirror.working = False
    with pytest.raises(Unavailable, match=r"403.*embedding_mirror.*folder"):
        load_model("team/model", mirror=mirror.url)
    assert not cache_folder("team/model").exists()


def test_other_weights_in_the_same_folder_are_another_model(folder):
    first = load_model(str(folder), download=False).name
    with (folder / "model.safetensors").open("rb+") as weights:
        weights.seek(-4, 2)
        weights.write(np.float32(0.5).tobytes())
    assert load_model(str(folder), download=False).name != first


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("config.json", '{"model_type": "mpnet"}', "mpnet.*embedding_url"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "Dense"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "cannot be read"),
    ],
)
def test_a_model_that_cannot_run_is_refused_with_the_cause(folder, file, content, complaint):
    (folder / file).write_text(content)
    with pytest.raises(Invalid, match=complaint):
        load_model(str(folder))


def test_a_mistyped_folder_is_not_looked_up_on_the_hub(tmp_path):
    with pytest.raises(Invalid, match="does not exist"):
        load_model(str(tmp_path / "absent"))
    with pytest.raises(Invalid, match="neither a folder nor a hub name"):
        load_model("./models/my model")
