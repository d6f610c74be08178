"""A stand-in for a Qdrant server on loopback: qdrant-client's local mode behind the REST routes that we use.

Each request must fit the client's models, which are generated from the server's OpenAPI description.
It keeps the settings that it is given, and acts on none of them.
"""

import json
import threading
import warnings
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import TypeAdapter
from pydantic_core import to_json
from qdrant_client import QdrantClient, models

DONE = models.UpdateResult(operation_id=0, status=models.UpdateStatus.COMPLETED)


class QdrantServer:
    def __init__(self, version="1.19.0"):
        self.version = version
        self.local = QdrantClient(":memory:")
        self.requests = []  # method, route within the collection, body
        self.points = []  # each that was sent, after its sender's key
        self._quantization, self._on_disk = {}, {}
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.qdrant = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def sent(self, method, route=""):
        return [body for *asked, body in self.requests if asked == [method, route]]

    def answer(self, method, path, body):
        if path == "/":
            return 200, {"title": "qdrant - vector search engine", "version": self.version}
        name, _, route = path.removeprefix("/collections").lstrip("/").partition("/")
        with self._lock, warnings.catch_warnings(action="ignore"):
            self.requests.append((method, route, body))
            if not name:
                return 200, {"result": self.local.get_collections()}
            if route == "exists":
                return 200, {"result": {"exists": self.local.collection_exists(name)}}
            if (method, route) != ("PUT", "") and not self.local.collection_exists(name):
                return 404, {"status": {"error": "Not found"}}
            result = self._points(name, method, route, body) if route else self._whole(name, method, body)
            return 200, {"result": result}

    def _whole(self, name, method, body):
        if method == "DELETE":
            return self.local.delete_collection(name)
        if method == "GET":
            info = self.local.get_collection(name).model_copy(deep=True)
            info.config.quantization_config = self._quantization.get(name)
            for vector in info.config.params.vectors.values():
                vector.on_disk = self._on_disk.get(name)
            return info
        asked = (models.CreateCollection if method == "PUT" else models.UpdateCollection)(**body)
        if method == "PUT":
            self.local.create_collection(name, asked.vectors, asked.sparse_vectors)
        else:
            self.local.update_collection(name, sparse_vectors_config=asked.sparse_vectors)
        if kind := asked.quantization_config:
            self._quantization[name] = None if kind == models.Disabled.DISABLED else kind
        for vector in (asked.vectors or {}).values():
            self._on_disk[name] = vector.on_disk
        return True

    def _points(self, name, method, route, body):
        local = self.local
        match method, route:
            case "PUT", "index":
                models.CreateFieldIndex(**body)
                return DONE
            case "PUT", "points":
                return local.upsert(name, models.PointsList(**body).points)
            case "POST", "points":
                return local.retrieve(name, models.PointRequest(**body).ids, with_payload=False)
            case "POST", "points/delete":
                return local.delete(name, TypeAdapter(models.PointsSelector).validate_python(body))
            case "POST", "points/count":
                return local.count(name, models.CountRequest(**body).filter)
            case "POST", "points/scroll":
                asked = models.ScrollRequest(**body)
                points, offset = local.scroll(name, asked.filter, asked.limit, offset=asked.offset)
                return {"points": points, "next_page_offset": offset}
            case "POST", "points/query":
                asked = models.QueryRequest(**body)
                options = {"query_filter": asked.filter, "search_params": asked.params, "limit": asked.limit}
                return local.query_points(name, asked.query, asked.using, **options)
            case "POST", "facet":
                asked = models.FacetRequest(**body)
                return local.facet(name, asked.key, asked.filter, asked.limit)
        raise LookupError(f"{method} {route}")


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if self.command == "PUT":
            self.server.qdrant.points.extend(
                [(self.headers["api-key"], each) for each in body.get("points", [])]
            )
        try:
            status, answer = self.server.qdrant.answer(self.command, self.path.partition("?")[0], body)
        except (ValueError, LookupError) as error:
            status, answer = 400, {"status": {"error": str(error)}}
        data = to_json(answer)
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
