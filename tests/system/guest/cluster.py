"""Enough of Kubernetes' API, on loopback, for the real kubectl."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

TOKEN = "the-real-cluster-token"
PORT = 6443
requests: list[str] = []


def resources(version: str, kind: str) -> dict[str, Any]:
    return {"kind": "APIResourceList", "groupVersion": version, "resources": [{
        "name": kind.lower() + "s", "singularName": kind.lower(), "kind": kind,
        "namespaced": True, "verbs": ["get", "list", "patch"]}]}


APPS = {"groupVersion": "apps/v1", "version": "v1"}
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-1", "namespace": "shop"},
       "spec": {"containers": [{"name": "web"}]}}
deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 2},
              "metadata": {"name": "web", "namespace": "shop"}, "status": {"replicas": 2}}
PAGES = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList",
              "groups": [{"name": "apps", "versions": [APPS], "preferredVersion": APPS}]},
    "/api/v1": resources("v1", "Pod"),
    "/apis/apps/v1": resources("apps/v1", "Deployment"),
    "/api/v1/namespaces/shop/pods": {"apiVersion": "v1", "kind": "PodList", "items": [POD]},
    "/api/v1/namespaces/shop/pods/web-1": POD,
    "/api/v1/namespaces/shop/pods/web-1/log": b"listening\nout of memory\n",
    "/apis/apps/v1/namespaces/shop/deployments/web": deployment,
}


def field(number: int, *parts: bytes) -> bytes:
    """Of a protocol buffer, under 16 KiB."""
    body = b"".join(parts)
    size = [len(body)] if len(body) < 128 else [len(body) & 127 | 128, len(body) >> 7]
    return bytes([number << 3 | 2, *size]) + body


def openapi() -> bytes:
    """kubectl 1.20 makes a dry run only if this says that a PATCH takes `dryRun`."""
    dry_run = field(8, field(1, field(2, field(3, field(4, b"dryRun")))))
    kind = field(13, field(1, b"x-kubernetes-group-version-kind"),
                 field(2, field(2, b"{group: apps, version: v1, kind: Deployment}")))
    return field(8, field(2, field(1, b"/d"), field(2, field(8, dry_run, kind))))


class Api(BaseHTTPRequestHandler):
    def answer(self, page: Any) -> None:
        requests.append(f"{self.command} {self.path}")
        body = page if isinstance(page, bytes) else json.dumps(page).encode()
        is_known = self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.send_response(401 if not is_known else 200 if page else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        self.answer(openapi() if path == "/openapi/v2" else PAGES.get(path))

    def do_PATCH(self) -> None:
        patch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "dryRun=All" not in self.path:
            deployment.update(patch)
        self.answer(deployment | patch)

    def log_message(self, *_: Any) -> None:
        pass


def serve(certificate: str, key: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Api)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
