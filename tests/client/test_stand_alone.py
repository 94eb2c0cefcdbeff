import base64
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from support.chart import tool
from support.commands import ROOT, json_lines
from support.pictures import jpeg


@pytest.mark.parametrize("name", ["tritonclient", "grpcio", "asyncio"])
def test_a_copied_client_gets_the_same_answer(server, client, tmp_path, name):
    script = shutil.copytree(ROOT / "clients", tmp_path / "copy") / f"{name}_example.py"
    (script.parent / "sewerlens.py").write_text("raise SystemExit('the package was imported')")
    for file, data in {"a.jpg": jpeg(), "bad.jpg": b"no", "sound.jpg": jpeg(None)}.items():
        (tmp_path / file).write_bytes(data)
    command = [sys.executable, script, server, "a.jpg", "bad.jpg", "gone.jpg", "sound.jpg"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    good, bad, gone, sound = json_lines(done.stdout)
    expected = client.detect(jpeg())
    named = [(row["label"], row["code"], row["kind"]) for row in good["detections"]]
    assert named == [("obstacle", "BBE", "defect")]
    assert np.array_equal([one["box"] for one in good["detections"]], expected.xyxy)
    assert "not a readable" in bad["error"]
    assert "No such file" in gone["error"]
    assert (sound["detections"], done.returncode) == ([], 1)


def test_grpcurl_needs_only_the_proto_file(server, client):
    def call(method, **request):
        command = [tool("grpcurl"), "-plaintext", "-proto", "inference.proto", "-d", "@", server]
        command.append(f"inference.GRPCInferenceService/{method}")
        text = json.dumps(request).encode()
        return json.loads(subprocess.check_output(command, input=text, cwd=ROOT / "clients"))

    def tensor(name, datatype, **contents):
        return {"name": name, "datatype": datatype, "shape": [1, 1], "contents": contents}

    assert call("ServerLive") == {"live": True}
    assert call("ServerReady") == call("ModelReady", name="sewer_defects") == {"ready": True}
    image = jpeg(size=(320, 240))
    inputs = [
        tensor("image", "BYTES", bytes_contents=[base64.b64encode(image).decode()]),
        tensor("min_score", "FP32", fp32_contents=[0.01]),
    ]
    wanted = {"id": "frame 7", "outputs": [{"name": "scores"}]}
    answer = call("ModelInfer", model_name="sewer_defects", inputs=inputs, **wanted)
    [scores] = map(base64.b64decode, answer["rawOutputContents"])
    assert answer["id"] == "frame 7"
    assert np.array_equal(np.frombuffer(scores, "<f4"), client.detect(image, 0.01).scores)
