"""The official client, through the router, to two real inference servers, of which one is killed."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import openai
import pytest

from support import ROOT, chiphours_json, eventually, fetch

MODEL, ROUTER = "small", "http://127.0.0.1:9481"
REPLICAS = [f"http://127.0.0.1:{port}" for port in (8001, 8002)]


def launch(running, *command):
    process = subprocess.Popen(command)
    running.callback(process.wait)
    running.callback(process.kill)
    return process


def test_only_the_requests_that_had_begun_are_lost(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    Path(MODEL).symlink_to(ROOT / ".cache/model")
    Path("router.yaml").write_text(json.dumps({"backends": [{"url": url, "models": [MODEL]} for url in REPLICAS]}))
    client = openai.OpenAI(base_url=f"{ROUTER}/v1", api_key="key", max_retries=0)
    streaming = threading.Event()

    def ask(number):
        """Returns the replica, the text, and any error after the answer had begun. One before that is raised."""
        messages = [{"role": "user", "content": f"Count from {number} to 100."}]
        stream = client.chat.completions.create(model=MODEL, messages=messages, max_tokens=12, stream=True)
        replica, text = stream.response.headers["X-Chiphours-Replica"], ""
        try:
            for chunk in stream:
                text += "".join(choice.delta.content or "" for choice in chunk.choices)
                if text and number >= 8 and replica == REPLICAS[0]:
                    streaming.set()
        except Exception as error:
            return replica, text, error
        return replica, text, None

    with ExitStack() as running:
        serve = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--dtype=float32", "--host=127.0.0.1"]
        doomed, _ = (launch(running, *serve, "--port", url[-4:]) for url in REPLICAS)
        eventually(lambda: all(fetch(f"{url}/health") for url in REPLICAS), seconds=180)
        router = launch(running, "chiphours", "route", "--config=router.yaml", "--api-key=key", "--access-log=access")
        eventually(lambda: fetch(f"{ROUTER}/readyz"))

        assert [model.id for model in client.models.list()] == [MODEL]
        whole = client.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": "Hi"}], max_tokens=4)
        assert whole.choices[0].message.content
        with pytest.raises(openai.NotFoundError):
            client.chat.completions.create(model="other", messages=[])
        with ThreadPoolExecutor(4) as clients:
            answers = clients.map(ask, range(32))
            assert streaming.wait(300)
            doomed.kill()
            answers = list(answers)
        router.terminate()
        assert router.wait() == 0

    lost = [replica for replica, _, error in answers if error]
    assert set(lost) == {REPLICAS[0]} and len(lost) <= 4
    assert {replica for replica, text, error in answers if text and not error} == set(REPLICAS)
    total = chiphours_json("slo", "access", "--slo=ttft=10m")["total"]
    assert (total["requests"], total["failed"], total["good"]) == (33, len(lost), 33 - len(lost))
    assert total["tpot"]["p50_ms"] > 1
