"""Serve the test environment's git repositories over HTTP on loopback."""

import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "hunter2-token"
CREDENTIALS = f"user:{TOKEN}"


class _GitHttpHandler(BaseHTTPRequestHandler):
    def handle_git_request(self):
        authorization = f"Basic {b64encode(CREDENTIALS.encode()).decode()}"
        if self.server.is_private and self.headers["Authorization"] != authorization:
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        cgi_variables = {
            "GIT_PROJECT_ROOT": str(self.server.test_env.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path.replace(".git/", "/"),
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        backend = subprocess.run(
            ["git", "http-backend"],
            input=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            env=self.server.test_env.variables | cgi_variables,
            capture_output=True,
        )
        status = b"404 Not Found" if backend.stdout.startswith(b"Status:") else b"200 OK"
        self.wfile.write(b"HTTP/1.0 " + status + b"\r\n" + backend.stdout)

    do_GET = do_POST = handle_git_request

    def log_message(self, *_):
        pass


@contextmanager
def serve_repository(test_env, repository, *, is_private=False):
    """Yield the URL of `repository`. If `is_private`, clients need `add_credentials(url)`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _GitHttpHandler) as server:
        server.test_env, server.is_private = test_env, is_private
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{repository.name}.git"
        finally:
            server.shutdown()


def add_credentials(url):
    return url.replace("://", f"://{CREDENTIALS}@")


def store_credentials(test_env, url):
    """Store the credentials for `url` in git's credential helper, as for a private host."""
    (test_env.home / ".git-credentials").write_text(add_credentials(url).rpartition("/")[0] + "\n")
    test_env.run_command("git", "config", "--global", "credential.helper", "store")
