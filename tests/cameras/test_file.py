"""The TOML file of `scan --cameras`."""

import json
import shutil
from pathlib import Path

import pytest

from kinetrace.cameras import read_setup
from kinetrace.errors import InputError
from kinetrace.recognizer import Model

MODEL = Path(__file__).parents[1] / "models" / "v1" / "motion_following.ktm"
PORCH = '[cameras.porch]\naddress = "rtsp://ann:hunter2@127.0.0.1:1/a"\n'


def read(tmp_path, text, encoding="utf-8", **given):
    (tmp_path / "cameras.toml").write_bytes(text.encode(encoding))
    return read_setup(tmp_path / "cameras.toml", Model.load, given)


def test_a_camera_overrides_the_command_line_which_overrides_the_defaults(tmp_path):
    shutil.copy(MODEL, tmp_path / "m.ktm")
    text = f'model = "m.ktm"\npause = 1\nmin_duration = 1\nclips = "saved"\n{PORCH}pause = 3\n'
    setup = read(tmp_path, text + PORCH.replace("porch", '"back door"'), pause=2)
    porch, door = setup.cameras
    assert (porch.name, porch.options) == ("porch", {"pause": 3, "min_duration": 1})
    assert (door.name, door.options) == ("back door", {"pause": 2, "min_duration": 1})
    assert porch.model is door.model is not None
    assert setup.outputs == {"clips": tmp_path / "saved"}
    assert "hunter2" not in repr(setup.cameras)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = PORCH.replace("porch", '"Küche"') + 'ignore = "0,0,10%,10%"\n'
    assert read(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig") == read(tmp_path, text)
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, text, "utf-16")


def test_a_password_from_the_environment_may_hold_anything(tmp_path, monkeypatch):
    monkeypatch.setenv("PASS", "a@b/%41#${X}")
    monkeypatch.setenv("HOST", "127.0.0.1:554/live")
    monkeypatch.setenv("BROKER", "mqtt://me:x@127.0.0.1")
    text = 'mqtt = "${BROKER}"\n[cameras.a]\naddress = "rtsp://me:${PASS}@${HOST}?p=${PASS}"'
    setup, escaped = read(tmp_path, text), "a%40b%2F%2541%23%24%7BX%7D"
    assert setup.cameras[0].address == f"rtsp://me:{escaped}@127.0.0.1:554/live?p={escaped}"
    assert setup.outputs["mqtt"] == "mqtt://me:x@127.0.0.1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cameras: give each camera a table"),
        ("[[cameras]]\nname = 'a'", "cameras: give each camera a table"),
        ("[cameras]\naddress = 'x'", "cameras.address: give each camera a table"),
        (PORCH + "pause = ", "not valid TOML"),
        (PORCH + PORCH, "not valid TOML.*line 3"),
        ("[cameras.porch]", "cameras.porch.address: is missing"),
        (PORCH + "treshold = 1", "cameras.porch.treshold: no such key; did you mean thresholds"),
        (PORCH + "mqtt = 'mqtt://x'", "cameras.porch.mqtt: is for all cameras"),
        (PORCH + "pause = '2'", "cameras.porch.pause: must be a number"),
        (PORCH + "pause = true", "cameras.porch.pause: must be a number"),
        (PORCH + "pause = -1", "cameras.porch.pause: .*from 0"),
        ("pause = nan\n" + PORCH, r"pause \(for cameras.porch\): "),
        (PORCH + "timeout = 0", "cameras.porch.timeout: "),
        (PORCH + "window = 2", "cameras.porch.window: needs a model"),
        (PORCH + "model = 'none.ktm'", "cameras.porch.model: .*none.ktm"),
        (PORCH + "certificate = 'a.pem'", "cameras.porch.certificate: .*rtsps"),
        (PORCH + "ignore = ['1,2,3']", "cameras.porch.ignore: "),
        (PORCH + "zones = { door = [[0, 0], [5, 5]] }", "cameras.porch.zones: .*door"),
        (PORCH + "zones = { door = 3 }", "cameras.porch.zones: .*door"),
        (PORCH + f"model = '{MODEL}'\nonly = ['fal']", "cameras.porch.only: .*fal"),
        (PORCH + f"model = '{MODEL}'\nthresholds.walk = 70", "cameras.porch.thresholds: .*walk"),
        ("lead_in = 601\n" + PORCH, "lead_in: .*600"),
        ("clips_limit = '20'\n" + PORCH, "clips_limit: .*unit"),
        (PORCH.replace("hunter2", "${NOT_SET}"), "porch.address: .*NOT_SET is not set"),
        (PORCH.replace("hunter2", "$PASSWORD"), r"porch.address: write a variable as \$\{NAME\}"),
        (PORCH.replace("rtsp://", ""), "cameras.porch.address: is neither"),
        (PORCH.replace("rtsp", "ftp"), "cameras.porch.address: .*must start with"),
    ],
)
def test_an_error_names_its_key_and_no_password(tmp_path, text, message):
    with pytest.raises(InputError, match=f"cameras.toml: .*{message}") as caught:
        read(tmp_path, text)
    assert "hunter2" not in str(caught.value)


def test_each_camera_has_its_own_zones(run, recording, tmp_path):
    zones = {"all": "[[0, 0], ['100%', 0], ['100%', '100%'], [0, '100%']]"}
    zones["corner"] = "[[0, 0], [2, 0], [0, 2]]"
    tables = [f"[cameras.{name}]\nzones.{name} = {zone}" for name, zone in zones.items()]
    (tmp_path / "c.toml").write_text("\n".join([f"address = '{recording}'", *tables]))
    result = run("scan", "--cameras", tmp_path / "c.toml", "--json")
    events = map(json.loads, result.stdout.splitlines())
    assert [(event["source"], event["zones"]) for event in events] == [("all", ["all"])] * 2
    assert "of 2 sources: 2 events" in result.stderr
