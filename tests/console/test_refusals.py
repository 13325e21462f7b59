"""What the console does not serve, and to whom."""

import httpx
import pytest

from capture_station.console import one_result
from capture_station.console.server import _listen
from capture_station.errors import InputError
from capture_station.processing.stack import reconstruct
from tests.fakes import stacks
from tests.pages import serving


def client_of(address):
    """Its paths count from the token."""
    return httpx.Client(base_url=address.replace("?token=", ""), trust_env=False, timeout=120)


@pytest.fixture(scope="module")
def web(address):
    with client_of(address) as web:
        yield web


@pytest.fixture(scope="module")
def data(bench_file):
    """The data folder, with a take of its own and links to a take and a result outside it."""
    outside, data = bench_file.parent, bench_file.parent / "data"
    stacks.write_take(data / "own")
    stacks.write_take(outside / "take")
    reconstruct(outside / "take", outside / "result", method="spline", align=False)
    (data / "link").symlink_to(outside / "take")
    (data / "hollow").mkdir()
    for file in (outside / "take").iterdir():
        (data / "hollow" / file.name).symlink_to(file)
    return data


def test_only_the_token_opens_the_page_its_files_and_its_routes(web, address):
    page = web.get(address)
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert "set-cookie" not in page.headers
    assert web.get("state").json()["daemon"]["simulated"]
    origin, token = address.split("/?token=")
    for path in ("/", "/?token=", "/?token=é", f"/?token={token[:-1]}", "/state", "//state"):
        assert web.get(origin + path).status_code == 403
    assert web.get(f"{origin}/static/main.js").status_code == 403
    assert web.post(f"{origin}/{token}x/controls/release").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.invalid"},
        {"Host": "localhost.rebound.invalid"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(web, headers):
    assert web.post("controls/release").status_code == 200
    assert web.post("controls/release", headers=headers).status_code == 403


def test_it_listens_on_loopback_alone_and_refuses_a_port_in_use():
    with _listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(InputError, match=f"port {port}: .* Name another"):
            _listen(port)


@pytest.mark.parametrize("name", ["../take", "own/../../take", "link", "hollow", "ABSOLUTE", "a\0"])
def test_no_take_outside_the_data_folder_is_reached(web, data, name):
    name = name.replace("ABSOLUTE", str(data.parent / "take"))
    assert web.get("takes/thumbnail", params={"path": "own"}).status_code == 200
    assert web.get("takes/thumbnail", params={"path": name}).status_code == 403
    assert web.get("takes/shots", params={"take": name}).status_code == 403
    for route in ("takes/reconstruct", "jobs/resume"):
        assert web.post(route, json={"take": name}).status_code == 403


def test_nor_is_a_result_a_calibration_or_a_source_file(web, data):
    for route in ("stack", "lightfield"):
        assert web.get(route, params={"result": "../result"}).status_code == 403
    assert web.post("calibration/resume", json={"run": "../../take"}).status_code == 403
    assert web.get("static/%2e%2e/guard.py").status_code == 404
    states = {entry["path"]: entry["state"] for entry in web.get("takes").json()}
    assert states == {"own": "complete", "hollow": "unreadable"}


def test_the_viewer_sees_its_result_and_no_bench(data):
    with serving("view", data.parent / "result") as address, client_of(address) as web:
        assert web.get("stack", params={"result": "."}).json()["focus_steps"] == stacks.STEPS
        assert web.get("stack", params={"result": ".."}).status_code == 403
        assert web.get("state").status_code == 404


def test_bad_input_is_answered_with_its_cause(web):
    reply = web.post("plans/estimate", json={"kind": "stack", "shots": 8, "near_count": 600})
    assert reply.status_code == 400
    assert "near_count 600 and far_count 480 must rise" in reply.json()["message"]
    assert web.post("controls/focus", json={"count": "far"}).json()["message"].startswith("count:")


def test_a_take_is_not_viewed(data):
    with pytest.raises(InputError, match="Make one with `station reconstruct`"):
        one_result.routers(data / "own")
