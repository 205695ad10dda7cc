"""Just enough of the Hub, on loopback, to push a model and load it again. It refuses what the Hub is known to."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

DATASET_ID = re.compile(r"(?:[\w-]+/)?[\w.-]+", re.ASCII)  # the Hub's pattern is JavaScript's


def card_errors(content):
    """What the Hub's check of a card's metadata finds."""
    from huggingface_hub import ModelCard  # not before a test has named the stub: the library reads its address once

    errors = []
    for model in ModelCard(content).data.to_dict().get("model-index", []):
        for result in model["results"]:
            dataset, metrics = result["dataset"], result["metrics"]
            texts = [model["name"], result["task"]["type"], dataset["name"], *(metric["type"] for metric in metrics)]
            errors += [
                f"{text!r} must be a string that is not empty" for text in texts if not text or text != str(text)
            ]
            if not DATASET_ID.fullmatch(dataset["type"]):
                errors.append(f'"dataset.type" with value "{dataset["type"]}" fails to match the required pattern')
    return errors


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True  # a model is some hundred requests

    def log_message(self, *args):
        pass

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(body)}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def commit_of(self, repo):
        return hashlib.sha1(repr(sorted(self.server.repos[repo].items())).encode()).hexdigest()

    def branch(self, repo, revision):
        """A branch other than main lies in `repos` under "user/name@branch". A commit names its branch too."""
        others = [name for name in self.server.repos if name.startswith(f"{repo}@")]
        return next((name for name in others if revision in (name.partition("@")[2], self.commit_of(name))), repo)

    def may_read(self, repo):
        token = self.server.private.get(repo)
        return token is None or self.headers.get("Authorization") == f"Bearer {token}"

    def do_POST(self):
        path, body = urlsplit(self.path).path, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path == "/api/validate-yaml":
            errors = card_errors(json.loads(body)["content"])
            self.reply({"errors": [{"message": error} for error in errors]}, 400 if errors else 200)
        elif "Authorization" not in self.headers:
            self.reply({"error": "Invalid username or password."}, 401)
        elif "/commit/" in path and self.server.full:
            self.reply({"error": "Storage limit reached."}, 403)
        elif path == "/api/repos/create":
            request = json.loads(body)
            repo = f"{request['organization']}/{request['name']}"
            self.server.repos.setdefault(repo, {})
            self.reply({"url": f"{self.server.url}/{repo}"})
        elif "/preupload/" in path:
            files = json.loads(body)["files"]
            self.reply({"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]})
        elif match := re.fullmatch(r"/api/models/(.+)/commit/main", path):
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.server.repos[match[1]][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            commit = self.commit_of(match[1])
            self.reply({"commitUrl": f"{self.server.url}/{match[1]}/commit/{commit}", "commitOid": commit})
        else:
            self.reply({})

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        match = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(resolve|tree|revision)/([^/]+)/?(.*))?", path)
        if not match or match[1] not in self.server.repos or not self.may_read(match[1]):
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        branch = self.branch(match[1], match[3])
        files, commit = self.server.repos[branch], self.commit_of(branch)
        if match[2] == "tree" and not match[4]:
            self.reply(
                [{"type": "file", "path": name, "size": len(data), "oid": commit} for name, data in files.items()]
            )
        elif match[2] in (None, "revision"):
            self.reply({"id": match[1], "sha": commit, "siblings": [{"rfilename": name} for name in files]})
        elif match[4] in files:
            self.reply(files[match[4]], ETag=f'"{hashlib.sha1(files[match[4]]).hexdigest()}"', X_Repo_Commit=commit)
        else:
            self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)

    do_HEAD = do_GET


@contextmanager
def stub_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repos, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        server.private = {}  # the token that a private repository needs
        server.full = False  # then it refuses commits
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
