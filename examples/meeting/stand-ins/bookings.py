"""A REST service on loopback. It prints its port, and on standard error each booking."""
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any


class Bookings(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        booking = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(f"(the booking service has booked {booking['room']})", file=sys.stderr)
        body = json.dumps({"id": 1, **booking}).encode()
        self.send_response(201)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


with HTTPServer(("127.0.0.1", 0), Bookings) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
