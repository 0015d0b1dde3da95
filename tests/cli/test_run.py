import json
import re
import shutil
import sys
import wave

import numpy as np
import pytest
from PIL import Image

from armlet.cli.main import main
from armlet.runtime.graph import Signature
from armlet.runtime.ops.base import UnknownOp
from tests.support import data, oracle
from tests.support.command import LABELS, MODEL, SEVEN, output
from tests.support.graphs import Builder

pytestmark = pytest.mark.host_only

RUN = ["run", MODEL, "--input", SEVEN]
WORKING_NODES = set(range(9)) - {6}  # a RESHAPE, for which NEON runs nothing


def scores(path):
    with np.load(path) as archive:
        return archive["arr_0"].tolist()


def test_it_prints_the_top_results_and_what_ran_where():
    lines = output(*RUN, "--labels", LABELS, "--top", 2).splitlines()
    assert lines[0].split()[1:] == ["7", "seven"]
    assert lines[2:4] == ["", "On this machine:"]
    assert re.fullmatch(r"neon: \d of 9 nodes, in \d partitions?", lines[4])


def test_a_label_prints_in_a_locale_that_lacks_its_letters(tmp_path):
    (tmp_path / "labels.txt").write_text(LABELS.read_text().replace("seven", "šeptyni"), encoding="utf-8")
    assert "7  \\u0161eptyni" in output(*RUN, "--labels", tmp_path / "labels.txt", PYTHONIOENCODING="ascii")


def test_delegates_and_their_options_come_from_the_command_line():
    assert "numpy: 9 of 9 nodes" in output(*RUN, "--delegate", "none")
    assert "\n  CONV_2D (node 0, 3, 5)" in output(*RUN, "--delegate", "neon,exclude_ops=CONV_2D,MEAN")


@pytest.mark.parametrize(
    ("board", "distribution"),
    [
        *((name, "bookworm") for name in ("raspberrypi2", "beaglebone-black", "sama5d3", "raspberrypi4")),
        ("imx6q", "trixie"),
    ],
)
def test_an_emulated_board_gives_the_hosts_integers(tmp_path, board, distribution):
    (tmp_path / "_cffi_backend.py").write_text("raise SystemExit('a file of the user shadowed a module')")
    output(*RUN, "--output", tmp_path / "host.npz")
    printed = output(*RUN, "--output", "board.npz", "--board", board, "--distribution", distribution, cwd=tmp_path)
    assert f"On {board} (emulated):\nneon: " in printed
    assert scores(tmp_path / "board.npz") == scores(tmp_path / "host.npz")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The status, output and errors of `armlet run`, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(["run", *map(str, arguments)]), *capsys.readouterr())


@pytest.fixture
def folder(tmp_path):
    """A seven, a file that is cut short, and a blank picture."""
    (path := tmp_path / "in").mkdir()
    shutil.copy(SEVEN, path / "a.png")
    (path / "b.png").write_bytes(SEVEN.read_bytes()[:200])
    Image.new("L", (40, 40)).save(path / "c.bmp")
    return "in"


def test_it_says_what_it_did_to_the_input(run, folder):
    last = run(MODEL, "in/c.bmp", "--mean", 0, "--std", 255)[1].splitlines()[-1]
    assert "as grey, stretched to 28x28 (bilinear), (pixel - 0) / 255 as given, quantised with scale" in last


def test_a_guess_is_pointed_out_once(run, tmp_path):
    g = Builder()
    (tmp_path / "m.tflite").write_bytes(g.model(g.add("ABS", g.input((1, 2, 2, 3)))))
    status, _, errors = run("m.tflite", SEVEN, SEVEN)
    assert (status, errors.count("-1 to 1 is a guess; give --mean and --std")) == (0, 1)
    assert run("m.tflite", SEVEN, "--mean", 0)[2] == ""


def test_an_unreadable_file_is_reported_and_the_rest_go_on(run, folder):
    status, printed, errors = run(MODEL, "--top", 1, folder, "absent.png", "--labels", LABELS, "--output", "out.npz")
    assert status == 1
    assert re.match(r"in/a.png:\n.* 7  seven\n\nin/c.bmp:\n.*\n\nOn this machine:", printed)
    assert re.fullmatch(r"armlet: in/b.png cannot .*\narmlet: absent.png: No such .*\narmlet: 2 of 4 failed\n", errors)
    run(MODEL, "in/c.bmp", "--output", "alone.npz")
    with np.load("out.npz") as saved:
        assert (saved["version"], saved["files"].tolist()) == (1, ["in/a.png", "in/c.bmp"])
        assert saved["1/arr_0"].tolist() == scores("alone.npz") != saved["0/arr_0"].tolist()


def test_progress_shows_only_on_a_terminal(run, monkeypatch):
    assert run(MODEL, SEVEN, SEVEN)[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.fullmatch(r"0 of 2 done\r +\r1 of 2 done\r +\r", run(MODEL, SEVEN, SEVEN)[2])


def test_json_has_the_tensors_the_answers_and_the_errors(run, folder):
    status, printed, _ = run(MODEL, folder, "--json", "--labels", LABELS, "--output", "out.npz")
    document = json.loads(printed)
    seven, cut, _ = document["runs"]
    assert (status, document["version"], seven["error"], cut["outputs"]) == (1, 1, None, [])
    assert cut["inputs"][0]["file"] == "in/b.png" and "cannot be decoded" in cut["error"]
    (tensor,) = seven["outputs"]
    assert (tensor["dtype"], tensor["shape"], tensor["classes"][0]["label"]) == ("int8", [1, 10], "seven")
    with np.load("out.npz") as saved:
        assert tensor["values"] == saved["0/arr_0"].tolist()


def test_json_stays_valid_where_numbers_are_not_finite(run, tmp_path):
    g = Builder()
    (tmp_path / "m.tflite").write_bytes(g.model(g.add("SQUEEZE", g.input((1, 3)))))
    np.save("x.npy", [np.nan, -np.inf, 1])
    document = json.loads(run("m.tflite", "x.npy", "--json")[1], parse_constant=pytest.fail)
    assert document["runs"][0]["outputs"][0]["values"] == ["NaN", "-Infinity", 1]


def test_json_names_text_and_resources(run, tmp_path):
    g = Builder()
    (tmp_path / "m.tflite").write_bytes(g.model([g.constant(np.array([b"a"])), g.add("VAR_HANDLE", shared_name="v")]))
    outputs = json.loads(run("m.tflite", "--json")[1])["runs"][0]["outputs"]
    assert [(each["dtype"], each["values"]) for each in outputs] == [("string", ["a"]), ("resource", None)]


def test_names_and_labels_cannot_steer_the_terminal(run, tmp_path):
    g = Builder()
    x = g.input((1, 2), name="in\x1b[2J")
    (tmp_path / "m.tflite").write_bytes(g.model([x, g.add("ABS", x)]))
    (tmp_path / "labels.txt").write_text("a\x1b[2J\nno\xa0break\n", encoding="utf-8")
    np.save("x.npy", [1.0, 2.0])
    printed = "".join(run("m.tflite", "x.npy", "absent\x1b[2J", SEVEN, "--labels", "labels.txt")[1:])
    assert "\x1b" not in printed
    assert all(text in printed for text in ("in\\x1b[2J", "a\\x1b[2J", "absent\\x1b[2J", "no\xa0break"))


def traced_nodes(path):
    return sorted(
        node for event in json.loads(path.read_text())["traceEvents"] for node in event["args"].get("nodes", ())
    )


def test_a_trace_has_every_working_node_and_changes_no_result(run, tmp_path):
    assert run(MODEL, SEVEN, "--trace", "trace.json") == run(MODEL, SEVEN)
    assert set(traced_nodes(tmp_path / "trace.json")) >= WORKING_NODES


def test_a_signature_takes_and_gives_its_own_names(run, tmp_path):
    g = Builder()
    other = g.subgraph(lambda s: s.add("SUB", s.input((1,)), s.input((1,))))
    (a, b), (difference,) = g.subgraphs[other].inputs, g.subgraphs[other].outputs
    signature = Signature("subtract", other, {"b": b, "a": a}, {"difference": difference})
    (tmp_path / "m.tflite").write_bytes(g.model(g.add("ABS", g.input((1,))), signatures=[signature]))
    np.save("two.npy", 2.0), np.save("five.npy", 5.0)
    printed = run("m.tflite", "--signature=subtract", "b=five.npy", "a=two.npy", "--json", "--trace", "trace.json")[1]
    (tensor,) = json.loads(printed)["runs"][0]["outputs"]
    assert (tensor["name"], tensor["values"]) == ("difference", [-3])
    assert '"SUB"' in (tmp_path / "trace.json").read_text()
    assert "--signature chooses another: subtract" in run("m.tflite", "two.npy")[2]


def test_an_emulated_board_takes_a_folder_and_gives_a_trace(run, folder, tmp_path):
    host = run(MODEL, folder, "--json")
    board = run(MODEL, folder, "--json", "--board", "raspberrypi2", "--trace", "trace.json")
    assert (board[0], json.loads(board[1])["runs"]) == (1, json.loads(host[1])["runs"])
    assert "an emulator's times" in board[2]
    assert set(traced_nodes(tmp_path / "trace.json")) >= WORKING_NODES


@pytest.mark.slow
def test_a_detectors_boxes_are_drawn_on_each_picture(run):
    pictures = [data.sample("cat.bmp"), data.sample("grace_hopper.bmp")]
    printed = run(data.model("ssd_mobilenet_v1_coco_uint8"), *pictures, "--top=1", "--json", "--draw", "boxes")[1]
    for picture, entry in zip(pictures, json.loads(printed)["runs"], strict=True):
        with Image.open(picture) as before, Image.open(f"boxes/{picture.name}") as after:
            rows, columns = np.nonzero((np.asarray(before) != np.asarray(after)).any(axis=2))
        drawn = np.array([rows.min(), columns.min(), rows.max(), columns.max()]) / (after.size[::-1] * 2)
        np.testing.assert_allclose(drawn, np.clip(entry["detections"][0]["box"], 0, 1), atol=0.01)


def reference_image_score(model, sample):
    with Image.open(sample) as image:
        pixels = np.asarray(image.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR))
    return oracle.run(model.read_bytes(), [[pixels[None]]])[0][0].max() / 256


def reference_audio_score(model, sample):
    from tests.support import published

    with wave.open(str(sample)) as sound:
        samples = np.frombuffer(sound.readframes(15600), "<i2") / np.float32(32768)
    return oracle.run(model.read_bytes(), [[samples]], published.oracle_of(model.stem))[0][0].max()


# The manifest's scores for the two int8 models are those of TensorFlow Lite's optimised kernels, which round otherwise
# than its reference kernels. For these, the reference kernels give the score, after the manifest's preprocessing.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags", "reference"),
    [
        ("mobilenet_v1_0.25_128_uint8", [], None),
        ("mobilenet_v1_0.25_224_f32", ["--labels", data.ROOT / "samples/imagenet_labels.txt"], None),  # it packs none
        ("mobilenet_v2_1.0_224_uint8", [], None),
        ("mobilenet_v2_1.0_224_int8", [], reference_image_score),
        ("ssd_mobilenet_v1_coco_uint8", [], None),
        ("yamnet_int8", [], reference_audio_score),
    ],
)
def test_published_models_give_their_known_answers(run, name, flags, reference):
    model, answers = data.model(name), json.loads(data.sample("manifest.json").read_text())["known_answers"]
    known = [answer for answer in answers if answer["model"] == model.name]
    status, printed, _ = run(model, *(data.sample(answer["sample"]) for answer in known), "--json", *flags)
    assert status == 0
    for answer, entry in zip(known, json.loads(printed)["runs"], strict=True):
        best = (entry["detections"] or entry["outputs"][0]["classes"])[0]
        assert (best["index"], best["label"]) == (answer["index"], answer["label"])
        score = reference(model, data.sample(answer["sample"])) if reference else answer["score"]
        assert best["score"] == pytest.approx(score, abs=0.001)


@pytest.fixture
def bad_files(tmp_path, monkeypatch):
    builder = Builder()
    x, y = builder.input((1, 28, 28, 1)), builder.tensor((1,), "float32")
    (tmp_path / "custom.tflite").write_bytes(
        builder.model(builder.add(UnknownOp("Mystery", custom=True), x, outputs=[y]))
    )
    (tmp_path / "cut.tflite").write_bytes(MODEL.read_bytes()[:5000])
    (tmp_path / "short.txt").write_text("a\nb\n")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.tflite", "--input", SEVEN], "absent.tflite"),
        (["run", "cut.tflite", "--input", SEVEN], "cut.tflite is damaged"),
        (["run", ".", "--input", SEVEN], "neither a model nor a bundle"),
        (["run", "custom.tflite", "--input", SEVEN], "Mystery"),
        (["run", "custom.tflite", "--input", SEVEN, "--board", "sama5d3"], "Mystery"),
        (["run", MODEL], "takes 1 input file(s), not 0"),
        (["run", MODEL, "--input", "absent.png"], "absent.png: No such file"),
        (["run", MODEL, "--input", "short.txt"], "it is not an image, WAV"),
        ([*RUN, "--labels", "short.txt"], "the model scores 0 to 9"),
        ([*RUN, "--signature", "absent"], "has no signature 'absent'"),
        ([*RUN, "--draw", "boxes.png"], "--draw needs a detector"),
        (["run", MODEL, "short.txt", "--draw", "short.txt"], "would overwrite an input"),
        ([*RUN, "--trace", "absent/trace.json"], "cannot be written"),
        (["run", "custom.tflite", SEVEN, "--trace", "custom.tflite"], "would overwrite the model"),
        ([*RUN, "--labels", "short.txt", "--output", "short.txt"], "would overwrite the model or an input"),
        ([*RUN, "--output", "both", "--trace", "both"], "would both be saved"),
        (["run", "custom.tflite", SEVEN, SEVEN], "Mystery"),
        (["run", MODEL, f"picture={SEVEN}"], "neither a file nor NAME=FILE"),
        ([*RUN, "--board", "pi"], "unknown board 'pi'"),
        ([*RUN, "--board", "absent.toml"], "absent.toml: No such file"),
        ([*RUN, "--board", "sama5d3", "--toolchain", "icc"], "unknown toolchain 'icc'"),
        ([*RUN, "--toolchain", "gcc"], "need --board"),
        ([*RUN, "--delegate", "gpu"], "gpu"),
        (["bundle", "custom.tflite", "--board", "sama5d3", "--out", "new"], "Mystery"),
        (["bundle", MODEL, "--board", "sama5d3", "--out", "."], "is a folder in use"),
        (["bundle", MODEL, "--board", "sama5d3", "--out", "short.txt"], "is a file"),
        (["bundle", MODEL, "--board", "sama5d3", "--out", "new", "--labels", "short.txt"], "the model scores 0 to 9"),
        (["bundle", MODEL, "--board", "sama5d3", "--out", "new", "--std", "0"], "std not 0"),
        (["bundle", MODEL, "--board", "sama5d3", "--out", "new", "--mean", "1,2,3"], "input's 1 channel(s)"),
        (["deploy", "--rollback", "--ssh", "unused"], "give a MODEL, or the --dir"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_message_and_writes_nothing(bad_files, tmp_path, capfd, arguments, message):
    before = sorted(tmp_path.iterdir())
    assert main(list(map(str, arguments))) == 1
    printed = capfd.readouterr()
    assert printed.out == ""
    assert printed.err.count("armlet: ") == 1
    assert message in printed.err
    assert sorted(tmp_path.iterdir()) == before
