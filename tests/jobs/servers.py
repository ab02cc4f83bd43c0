"""A mail server and a web server on loopback that keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.engines.servers import free_port

PASSWORD = "p@ss/w0rd:Xq7"


class Mailbox:
    def __init__(self):
        self.port, self.messages = free_port(), []

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    @property
    def url(self):
        return (
            f"mailto://reports:${{SMTP_PASSWORD}}@127.0.0.1:{self.port}"
            "?smtp=127.0.0.1&from=reports@shop.test&to=team@shop.test"
        )


@contextmanager
def mail_server():
    def authenticate(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    box = Mailbox()
    controller = Controller(
        box,
        hostname="127.0.0.1",
        port=box.port,
        authenticator=authenticate,
        auth_require_tls=False,
    )
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.posts.append(body)
        self.send_response(self.server.status)
        self.end_headers()
        # Some services repeat the address when they refuse it.
        self.wfile.write(b"ok" if self.server.status == 200 else self.path.encode())

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    with HTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.status, server.posts, server.host = 200, [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
