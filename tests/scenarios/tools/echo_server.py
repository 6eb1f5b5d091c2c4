"""An HTTPS server that repeats each POST in its answer, and in the file `requests`. It writes its port to `port`."""

import base64
import ssl
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Echo(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        credential = self.headers["Authorization"]
        if credential.startswith("Basic "):
            credential = base64.b64decode(credential.removeprefix("Basic ")).decode()
        line = f"{self.path} {credential} {self.rfile.read(int(self.headers['Content-Length'])).decode()}\n"
        with Path("requests").open("a") as requests:
            requests.write(line)
        self.send_response(200)
        self.send_header("Content-Length", str(len(line)))
        self.end_headers()
        self.wfile.write(line.encode())


server = HTTPServer(("127.0.0.1", 0), Echo)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
Path("port").write_text(str(server.server_port))
server.serve_forever()
