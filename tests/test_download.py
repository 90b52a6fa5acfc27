import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TEXT = "what is this\n" * 5000


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_resumes(run, tmp_path, honours_ranges):
    buffer, starts = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("train/questions.txt", TEXT)

    class DropsTheFirstConnection(BaseHTTPRequestHandler):
        def do_GET(self):
            starts.append(int(self.headers["Range"][6:-1]))
            rest = buffer.getvalue()[starts[-1] * honours_ranges :]
            self.send_response(206 if honours_ranges else 200)
            self.send_header("Content-Length", len(rest))
            self.end_headers()
            self.wfile.write(rest[:20_000] if len(starts) == 1 else rest)

    with ThreadingHTTPServer(("127.0.0.1", 0), DropsTheFirstConnection) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = f"http://127.0.0.1:{server.server_port}"
        command = ["download", "cocoqa", "-o", tmp_path, "--mirror", mirror]
        assert "Run again to resume" in run(*command)[2]
        assert not (tmp_path / "cocoqa/train").exists()
        assert run(*command)[0] == run(*command)[0] == 0
        server.shutdown()
    assert starts == [0, 20_000]
    assert (tmp_path / "cocoqa/train/questions.txt").read_text() == TEXT
