"""URLs as typed, first connections that fail, certificates, and where passwords must not show."""

import re
import shutil
import ssl
import subprocess
import traceback
from itertools import islice
from pathlib import Path

import av.logging
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.errors import InputError, VideoError
from kinetrace.video import read_frames
from kinetrace.video.footage import is_url, open_footage, redact
from kinetrace.video.footage.url import normalized
from support.clips import moving_pattern, write_clip
from support.stream_server import Reply, RtspServer, StreamServer, download, packets, rtp

SECRET = "Zq7hunter"


@pytest.fixture
def stream(tmp_path):
    return write_clip(tmp_path / "a.ts", moving_pattern(40), options={"bf": "0"})


def video(kind, stream):
    return rtp(packets(stream)) if kind is RtspServer else Reply(stream.read_bytes())


def assert_plays(url, stream, **settings):
    with open_footage(url, **settings) as footage:
        pixels = [frame.pixels() for frame in islice(footage, 30)]
    np.testing.assert_array_equal(pixels, read_frames(stream)[:30])


def failure(url, **settings):
    """The message, once it is known that nothing about the error holds the secret."""
    with pytest.raises(VideoError) as caught:
        open_footage(url, **settings)
    error = caught.value
    assert (error.__cause__, error.__context__) == (None, None)
    assert SECRET not in repr(error) + "".join(traceback.format_exception(error))
    return str(error)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://cam:554/live", "rtsp://cam:554/live"),
        ("rtsp://admin:pw@cam:554/live", "rtsp://***@cam:554/live"),
        ("rtsp://admin:p@s:s/w#r?d@cam/live", "rtsp://***@cam/live"),
        ("https://token@cam/a@2x.mp4", "https://***@cam/a@2x.mp4"),
        ("http://cam/video?user=me&pwd=a&b", "http://cam/video?***"),
        ("http://cam:80/video?p=a@b", "http://***"),
        ("rtsp://cam/user=admin&password=x&channel=1", "rtsp://cam/user=admin&password=***"),
        ("rtsp://cam/user=admin_password=x_channel=1", "rtsp://cam/user=admin_password=***"),
        ("rstp://admin:pw@cam/", "rstp://***@cam/"),
        ("rtsp:/admin:pw@cam/", "rtsp:/***@cam/"),
        ("admin:pw@cam/live", "***@cam/live"),
        ("clips/what? a@b #2.mp4", "clips/what? a@b #2.mp4"),
        ("http://cam/\x1b[2J\n", "http://cam/?[2J?"),
    ],
)
def test_redact(url, shown):
    assert redact(url) == shown


@given(
    st.lists(st.sampled_from([*"@:/#?&=_%. 1", "Zq", "://"]), max_size=8).map("".join),
    st.sampled_from(["rtsp://", "HTTP://", " rtsp://", "rtsp//", "rtsp:", "rtps://"]),
    st.sampled_from(["me:{}@cam/a", "cam:80/a?x=1&p={}", "me:x@cam/user=me_password={}_channel=1"]),
)
def test_no_part_of_a_password_is_shown(password, scheme, form):
    assert "Zq" not in redact(scheme + form.format(password + "Zq"))


@pytest.mark.parametrize("password", ["p@ss", "a:b/c#d?e", "123/x", "a@b/c", "100% é"])
def test_passwords_work_as_typed(stream, password):
    with StreamServer(download(stream.read_bytes()), login=("admin", password)) as server:
        for url in (f"HTTP://admin:{password}@127.0.0.1:{server.port}/a b?q=1#2 ", server.url):
            with open_footage(url) as footage:
                assert len(list(footage)) == 40
        assert server.requests[0].startswith("GET /a%20b?q=1%232 ")


def test_an_at_sign_in_a_path_is_no_login_and_doubt_is_refused():
    for url in ("http://cam/a@2x.mp4", "http://me:pw@cam.example:80/a@2x.mp4", "rtsp://[::1]:5/a"):
        assert normalized(url) == url
    with pytest.raises(VideoError, match="%40"):
        normalized("rtsp://me:p@ss/word@cam/live")
    assert [is_url(s) for s in ("ftp://a", "a.mp4", Path("http://a"))] == [True, False, False]


@pytest.mark.parametrize("host", ["cam", "cam:80", "cam.example:80", "me:pw@cam", "me:a/b@cam"])
@pytest.mark.parametrize("place", ["/v?user=me&pwd=", "/v?u[p]=", "/user=me_password=", "?pwd="])
@pytest.mark.parametrize("password", ["p@ss", "p@10.0.0.9", "p@localhost/x", "p@b.example:81"])
def test_an_at_sign_in_a_value_never_changes_the_host(host, place, password):
    url = f"http://{host}{place}{password}"
    assert normalized(url) == url.replace("a/b", "a%2Fb")


@pytest.mark.parametrize(
    "rest", ["cam:8o/v?pwd=p@ss", "cam:80/v?p@10.0.0.9", "cam:80/p=p@10.0.0.9", "cam:80?p=p@ss"]
)
def test_what_may_be_a_value_is_not_taken_for_the_host(rest):
    with pytest.raises(VideoError, match="%40"):
        normalized(f"http://{rest}")


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
def test_a_query_with_an_at_sign_reaches_its_server(kind):
    with kind(Reply(status=404)) as server:
        query = f"?pwd={SECRET}@127.0.0.1:{server.port}/other"
        assert "404" in failure(f"{server.scheme}://localhost:{server.port}/camera{query}")
    assert server.requests[0].split()[1].endswith(f"/camera{query}")


def test_mistyped_urls():
    rest = f"admin:{SECRET}@127.0.0.1/live"
    for scheme in ("rstp://", "file://"):
        assert "must start with rtsp://" in failure(scheme + rest)
    for typed in (f"rtsp:/{rest}", f"rtsp//{rest}", rest, Path(f"rtsp://{rest}")):
        assert "no such file" in failure(typed)
    assert "no valid host" in failure(f"rtsp://admin:{SECRET}@/live")


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
def test_a_first_connection_that_fails(kind):
    with kind(Reply(status=404), Reply(then="stall"), login=("admin", SECRET)) as server:
        assert "401" in failure(server.url.replace(SECRET, SECRET + "x"))
        assert "404" in failure(server.url + f"?password={SECRET}")
        if kind is StreamServer:
            assert "no video for 0.2 s" in failure(server.url, timeout=0.2)
    assert "refused" in failure(server.url)


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
@pytest.mark.parametrize("digests", [[], ["MD5"], ["SHA-256", "MD5"]])
def test_a_wrong_password_is_one_bad_login(stream, kind, digests):
    with kind(video(kind, stream), login=("admin", SECRET), digests=digests) as server:
        assert "password is missing or wrong" in failure(server.url.replace(SECRET, SECRET + "x"))
        assert_plays(server.url, stream)
    assert server.bad_logins == 1


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
@pytest.mark.parametrize("digests", [["SHA-256"], ["MD5", "SHA-256"]])
def test_a_sha_256_digest_works_or_is_named_as_the_cause(stream, kind, digests):
    with kind(video(kind, stream), login=("admin", SECRET), digests=digests) as server:
        if tuple(map(int, av.__version__.split(".")[:2])) < (19, 1):
            assert "SHA-256 digest" in failure(server.url)
            assert server.bad_logins == 0
        else:
            assert_plays(server.url, stream)
            assert "missing or wrong" in failure(server.url.replace(SECRET, "x"))
            assert server.bad_logins == 1


@pytest.mark.parametrize(
    ("method", "status", "words"),
    [
        ("DESCRIBE", 451, "Parameter Not Understood"),
        ("DESCRIBE", 503, "Service Unavailable"),
        ("SETUP", 453, "Not Enough Bandwidth"),
        ("SETUP", 461, "Unsupported Transport"),
        ("PLAY", 454, "Session Not Found"),
        ("PLAY", 551, "Option Not Supported"),
    ],
)
def test_rtsp_statuses_are_named(method, status, words):
    reply = Reply(status=status, method=method)
    with RtspServer(reply, login=("admin", SECRET), digests=["MD5"]) as server:
        assert f"{status} {words}" in failure(server.url)
    assert server.bad_logins == 0


def test_a_page_or_a_playlist_opens_nothing_else(stream):
    bodies = (
        "<html>Please log in</html>",
        f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile:{stream}\n#EXT-X-ENDLIST\n",
        f"ffconcat version 1.0\nfile 'file:{stream}'\n",
    )
    for body in bodies:
        with StreamServer(download(body.encode())) as server:
            assert "not video" in failure(server.url)
            assert "HLS" in failure(server.url + ".m3u8")
    with StreamServer(Reply(status=302, headers=f"Location: file:{stream}\r\n")) as server:
        assert failure(server.url)


def test_the_password_is_in_no_name_news_or_log(stream, caplog):
    news, replies = [], (Reply(stream.read_bytes()), Reply(status=401))
    av.logging.set_level(av.logging.DEBUG)
    try:
        with (
            caplog.at_level(1, "libav"),
            StreamServer(*replies, login=("admin", SECRET)) as server,
            open_footage(f"{server.url}?pwd={SECRET}", notify=news.append, give_up=10) as footage,
        ):
            with pytest.raises(VideoError, match="401") as caught:
                list(footage)
            av.logging.log(av.logging.DEBUG, "test", "the log is on")
    finally:
        av.logging.set_level(None)
    assert news
    assert "the log is on" in caplog.text
    assert SECRET not in repr((footage, vars(footage), news, caplog.text, caught.value))
    assert "Authorization" not in caplog.text


@pytest.fixture
def certify(tmp_path):
    """Makes a certificate. Returns its file, and a server's context that shows it."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")

    def make(name, *more, subject="/CN=cam", expired=False):
        key, certificate = tmp_path / f"{name}.key", tmp_path / f"{name}.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj"
        files = ["-keyout", key, "-out", certificate]
        subprocess.run([*command.split(), subject, *more, *files], check=True, capture_output=True)
        if expired:
            der = ssl.PEM_cert_to_DER_cert(certificate.read_text())
            in_2004 = re.sub(rb"(?<=\x17\x0d)\d\d(?=\d{10}Z)", b"04", der)
            assert in_2004 != der
            certificate.write_text(ssl.DER_cert_to_PEM_cert(in_2004))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        return certificate, tls

    return make


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
@pytest.mark.parametrize("named", ["IP:127.0.0.1", "IP:127.0.0.2"])
def test_certificates_are_verified(stream, certify, monkeypatch, kind, named):
    certificate, tls = certify("camera", "-addext", f"subjectAltName={named}")
    with kind(video(kind, stream), tls=tls) as server:
        assert "--certificate" in failure(server.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        if named == "IP:127.0.0.1":
            assert_plays(server.url, stream)
        else:
            assert "certificate" in failure(server.url)


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
@pytest.mark.parametrize("flaw", [{}, {"subject": "/O=No name"}, {"expired": True}])
def test_a_given_certificate_is_accepted(stream, certify, monkeypatch, kind, flaw):
    certificate, tls = certify("camera", **flaw)
    with (
        kind(video(kind, stream), tls=tls, login=("admin", SECRET), digests=["MD5"]) as server,
        StreamServer(Reply(status=502)) as proxy,
    ):
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        assert_plays(server.url, stream, certificate=certificate)
        assert "401" in failure(server.url.replace(SECRET, "x"), certificate=certificate)
    assert (server.bad_logins, proxy.requests) == (1, [])
    assert kind is RtspServer or f"Host: 127.0.0.1:{server.port}\r\n" in server.requests[0]


@pytest.mark.parametrize("kind", [StreamServer, RtspServer])
def test_no_other_certificate_is_accepted(stream, certify, monkeypatch, kind):
    given, _ = certify("given")
    namesake = certify("namesake")
    signed_by_it = certify("signed", "-CA", given, "-CAkey", given.with_suffix(".key"))
    trusted = certify("trusted", "-addext", "subjectAltName=IP:127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted[0]))
    for _, tls in (namesake, signed_by_it, trusted):
        with kind(video(kind, stream), tls=tls, login=("admin", SECRET)) as server:
            assert "not the one that was given" in failure(server.url, certificate=given)
        assert server.requests == []


def test_a_redirection_does_not_get_round_the_certificate(stream, certify, monkeypatch):
    given, tls = certify("given")
    trusted, other_tls = certify("trusted", "-addext", "subjectAltName=IP:127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    with (
        StreamServer(Reply(stream.read_bytes()), tls=other_tls) as other,
        StreamServer(Reply(status=302, headers=f"Location: {other.url}\r\n"), tls=tls) as server,
    ):
        assert "redirects" in failure(server.url, certificate=given)
    assert other.requests == []


def test_a_certificate_as_people_save_it(stream, tmp_path, certify):
    certificate, tls = certify("camera")
    text, other = certificate.read_text(), certify("authority")[0].read_text()
    forms = [
        ssl.PEM_cert_to_DER_cert(text),
        text.replace("\n", "\r\n").encode("utf-16"),
        f"CONNECTED\n---\n{text}{other}---\n".encode("utf-8-sig"),
    ]
    with StreamServer(download(stream.read_bytes()), tls=tls) as server:
        for form in forms:
            certificate.write_bytes(form)
            assert_plays(server.url, stream, certificate=str(certificate))
        for wrong in (b"", text[:99].encode(), (tmp_path / "camera.key").read_bytes()):
            certificate.write_bytes(wrong)
            with pytest.raises(InputError, match="is not a certificate"):
                open_footage(server.url, certificate=certificate)
        with pytest.raises(InputError, match="No such file"):
            open_footage(server.url, certificate=tmp_path / "gone.pem")
        with pytest.raises(InputError, match="needs an https"):
            open_footage(server.url.replace("https", "http"), certificate=certificate)


@pytest.mark.parametrize("ranges", [True, False])
def test_scan_downloads_an_mp4_with_a_certificate(tmp_path, certify, run, ranges):
    certificate, tls = certify("camera")
    noise = np.random.default_rng(0).integers(0, 256, (50, 96, 128), np.uint8)
    data = write_clip(tmp_path / "a.mp4", noise).read_bytes()
    with StreamServer(download(data, ranges=ranges), tls=tls) as server:
        result = run("scan", server.url, "--certificate", certificate)
    assert result.output == run("scan", tmp_path / "a.mp4").output
