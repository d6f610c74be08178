"""A web site on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def page(body, title="Harbour fees"):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.replies, self.requests = {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, body=b"", status=200, type="text/html", **headers):
        """Gives its address. A `body` that is a function writes the whole answer."""
        body = body.encode() if isinstance(body, str) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.replies[path] = status, {"Content-Type": type} | headers, body
        return self.url + path

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        status, headers, body = self.server.replies.get(self.path, (404, {}, b""))
        with suppress(OSError):
            if callable(body):
                return body(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        return None

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass
