"""A stand-in for the Hugging Face Hub, which the real client talks to."""

import base64
import hashlib
import json
import re
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import pytest

from tests.loopback import serving

LARGE = (".npy", ".parquet", ".cnt")


class Hub:
    """Repositories are named as in their addresses: `datasets/owner/name`, `spaces/owner/name`."""

    def __init__(self):
        self.address = ""
        self.commits = {}
        self.created = {}
        self.downloads = []
        self.garbled = set()
        """Names of files that are served with a changed byte."""
        self.refuses = False
        self._large = {}

    def commit(self, repository, files):
        """Make `files` the repository's whole content, and return the commit's id."""
        history = self.commits.setdefault(repository, {})
        commit = hashlib.sha1(f"{repository} {len(history)}".encode()).hexdigest()
        history[commit] = dict(files)
        return commit

    def files(self, repository, revision="main"):
        return self.commits[repository][self._resolved(repository, revision)]

    def answer(self, method, target, body):
        path = unquote(urlsplit(target).path)
        if self.refuses:
            return 401, b'{"error": "Invalid credentials"}', {}
        routes = {
            r"/api/repos/create": self._create,
            r"/api/validate-yaml": lambda _: {},
            r"/api/(\w+/[^/]+/[^/]+)/preupload/main": self._preupload,
            r"/api/(\w+/[^/]+/[^/]+)/commit/main": self._commit,
            r"/api/(\w+/[^/]+/[^/]+)/commits/main": self._history,
            r"/api/(\w+/[^/]+/[^/]+)/tree/(\w+)": self._tree,
            r"/api/(\w+/[^/]+/[^/]+)(?:/revision/(\w+))?": self._info,
            r"/.*\.git/info/lfs/objects/batch": self._batch,
            r"/large/(\w+)": lambda content, key: self._large.update({key: content}),
        }
        try:
            if match := re.fullmatch(r"/(\w+/[^/]+/[^/]+)/resolve/(\w+)/(.+)", path):
                return self._file(method, *match.groups())
            for pattern, route in routes.items():
                if match := re.fullmatch(pattern, path):
                    return 200, json.dumps(route(body, *match.groups())).encode(), {}
        except KeyError:
            pass
        return 404, b'{"error": "Not found"}', {"X-Error-Code": "RepoNotFound"}

    def _resolved(self, repository, revision):
        return list(self.commits[repository])[-1] if revision in (None, "main") else revision

    def _create(self, body):
        asked = json.loads(body)
        repository = f"{asked['type']}s/{asked['organization']}/{asked['name']}"
        if repository not in self.commits:
            self.created[repository] = asked
            # A new static Space starts with a sample page.
            sample = ["README.md", "index.html", "style.css"] if asked["type"] == "space" else []
            self.commit(repository, dict.fromkeys([".gitattributes", *sample], b"sample"))
        return {"url": f"{self.address}/{repository}"}

    def _preupload(self, body, _):
        names = [file["path"] for file in json.loads(body)["files"]]
        modes = ["lfs" if name.endswith(LARGE) else "regular" for name in names]
        return {
            "files": [
                {"path": name, "uploadMode": mode, "shouldIgnore": False}
                for name, mode in zip(names, modes, strict=True)
            ]
        }

    def _batch(self, body):
        objects = json.loads(body)["objects"]
        for entry in objects:
            entry["actions"] = {"upload": {"href": f"{self.address}/large/{entry['oid']}"}}
        return {"objects": objects}

    def _commit(self, body, repository):
        files = dict(self.files(repository))
        for line in map(json.loads, body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self._large[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        commit = self.commit(repository, files)
        return {"commitUrl": f"{self.address}/{repository}/commit/{commit}", "commitOid": commit}

    def _history(self, _, repository):
        facts = {"authors": [], "date": "2027-01-01T00:00:00.000Z", "title": "", "message": ""}
        return [facts | {"id": commit} for commit in reversed(self.commits[repository])]

    def _info(self, _, repository, revision):
        self.files(repository, revision)
        return {
            "id": repository.partition("/")[2],
            "sha": self._resolved(repository, revision),
            "private": self.created.get(repository, {}).get("visibility", "private") == "private",
        }

    def _tree(self, _, repository, revision):
        listing = []
        for name, content in self.files(repository, revision).items():
            size = len(content)
            blob = hashlib.sha1(b"blob %d\0" % size + content).hexdigest()
            listing.append({"type": "file", "path": name, "size": size, "oid": blob})
            if name.endswith(LARGE):
                checksum = hashlib.sha256(content).hexdigest()
                listing[-1]["lfs"] = {"oid": checksum, "size": size, "pointerSize": 130}
        return listing

    def _file(self, method, repository, revision, name):
        content = self.files(repository, revision)[name]
        headers = {
            "X-Repo-Commit": self._resolved(repository, revision),
            "ETag": hashlib.sha256(content).hexdigest(),
        }
        if method == "GET":
            self.downloads.append(name)
        if name in self.garbled:
            content = content[:-1] + bytes([content[-1] ^ 1])
        return 200, content, headers


@contextmanager
def stand_in_hub():
    """Point the client, in this process, at a new and empty `Hub`. No token is read or sent."""
    from huggingface_hub import constants, hf_api
    from huggingface_hub.utils import _headers

    hub = Hub()
    with serving(hub.answer) as address, pytest.MonkeyPatch.context() as patch:
        hub.address = address
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        patch.setattr(constants, "HF_URL_HOSTS", constants.HF_URL_HOSTS | {"127.0.0.1"})
        patch.setattr(constants, "ENDPOINT", address)
        patch.setattr(hf_api.api, "endpoint", address)
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        patch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        patch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        patch.setattr(_headers, "get_token", lambda: None)
        yield hub
