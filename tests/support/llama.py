"""A real chat model, small enough for CI, behind llama.cpp's server on the loopback address."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

from tests.support import wait_until

BINARY = "HARKBACK_LLAMA_SERVER"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def serving(model=MODEL):
    """Serve a SmolLM2 model from Hugging Face, and yield its name as `openai:MODEL@URL`."""
    if not (binary := os.environ.get(BINARY) or shutil.which("llama-server")):
        pytest.skip(f"No llama.cpp: put its llama-server on PATH, or name it in {BINARY}.")
    pytest.importorskip("gguf")
    with tempfile.TemporaryDirectory(prefix="harkback-llama-") as folder:
        weights, log = Path(folder, "model.gguf"), Path(folder, "server.log")
        convert(download(model), weights)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # One thread, since several wait for each other when other tests take a core.
        options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --threads 1"
        command = [binary, "--model", weights, "--offline", *options.split()]
        with log.open("w") as output:
            server = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            wait_until(lambda: server.poll() is not None or _is_ready(port))
            assert server.poll() is None, log.read_text()[-2000:]
            yield f"openai:{model}@http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            server.wait()


def _is_ready(port):
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except OSError:
            return False


def download(model=MODEL):
    from huggingface_hub import snapshot_download

    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    return Path(snapshot_download(model, allow_patterns=files))


def convert(source, target):
    """Write the model as GGUF. llama.cpp's own converter is not in its package, and is slower."""
    import gguf
    from safetensors import deserialize

    config = json.loads((source / "config.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    _add_tokenizer(writer, source)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize((source / "model.safetensors").read_bytes()):
        assert tensor["dtype"] == "BF16"  # The upper half of a float32.
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        values = bits.view(np.float32).reshape(shape := tensor["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions, and Transformers a head's two halves.
            values = values.reshape(count, 2, -1, shape[1]).swapaxes(1, 2).reshape(shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        renamed = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(renamed, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, source):
    from gguf import TokenType

    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    settings = json.loads((source / "tokenizer_config.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType["CONTROL" if t in special else "NORMAL"] for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])
