"""A real service. Its public listener is on loopback too, on a port of its own."""

import json
import re
import ssl
from datetime import UTC, datetime

import httpx
import httpx2
import mcp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp.client.streamable_http import streamable_http_client

from remora.errors import Invalid
from remora.interfaces.http.listening import Public
from remora.settings import Settings, save_settings

NAME = "memory.example.com"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def certificate(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={NAME}")
    start, end = datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end).sign(key, hashes.SHA256())
    pem, files = serialization.Encoding.PEM, (tmp_path / "chain.pem", tmp_path / "key.pem")
    files[0].write_bytes(signed.public_bytes(pem))
    files[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return dict(zip(("tls_certificate", "tls_key"), map(str, files), strict=True))


@pytest.mark.parametrize(
    ("settings", "missing"),
    [
        ({"listen": "8443"}, "an address and a port"),
        ({"behind_proxy": True}, "public_url"),
        ({"public_url": f"https://{NAME}"}, "tls_certificate"),
        ({"public_url": f"http://{NAME}", "tls_certificate": "chain.pem"}, "public_url"),
        ({"public_url": f"https://{NAME}", "tls_certificate": "absent.pem"}, "PEM files"),
    ],
)
def test_listening_needs_every_setting_spelt_out(settings, missing):
    assert Public.of(Settings(public_url=f"https://{NAME}", behind_proxy=True)) is None
    with pytest.raises(Invalid, match=missing):
        Public.of(Settings(**{"listen": "127.0.0.1:0"} | settings))


@pytest.mark.anyio
async def test_the_public_listener_speaks_tls_and_takes_only_peoples_tokens_also_for_mcp(home, cli, certificate):
    home.create()
    save_settings(home, listen="127.0.0.1:0", public_url=f"https://{NAME}/", **certificate)
    ann, bob = (cli.json("person", "add", name)["token"] for name in ("ann", "bob"))
    url = "https://" + re.search(r"People reach it through (\S+)", home.log.read_text(encoding="utf-8"))[1]
    owner, agent, panel = (
        json.loads(file.read_bytes()) for file in (home.owner_address, home.agent_address, home.panel_address)
    )
    trust = ssl.create_default_context(cafile=certificate["tls_certificate"])
    trust.check_hostname, trust.verify_flags = False, ssl.VERIFY_DEFAULT

    def headers(token, **more):
        return {"authorization": f"Bearer {token}", "host": NAME} | more

    with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=120) as http:
        stored = {"workspace": "/work/shop", "text": "Invoices are kept for seven years"}
        assert http.post("/v1/store", json=stored, headers=headers(ann)).status_code == 200
        for local in (owner, agent):
            assert http.post("/v1/status", headers=headers(local["token"])).status_code == 401
        assert http.get("/panel/host/overview", headers=headers(panel["token"])).status_code == 401
        assert http.get("/panel/host/overview", headers=headers(ann)).status_code == 403
        for wrong in ({"host": owner["url"].removeprefix("http://")}, {"origin": "https://elsewhere.example"}):
            assert http.post("/v1/status", headers=headers(ann, **wrong)).status_code == 403

    async def tool(token, name, **arguments):
        sent = headers(token, **{"remora-project": "shop"})
        async with (
            httpx2.AsyncClient(headers=sent, verify=trust, trust_env=False, timeout=120) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            return (await client.call_tool(name, arguments)).content[0].text

    assert "seven years" in await tool(ann, "remora_search", query="invoices")
    assert "You have no project" in await tool(bob, "remora_search", query="invoices")
    assert "The host sets project" in await tool(ann, "remora_search", query="invoices", project="user")
    assert "no path" in await tool(ann, "remora_store", path=certificate["tls_key"])
