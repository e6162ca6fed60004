"""A stand-in for YouTube. yt-dlp itself downloads from it, and words its refusals."""

import json
from contextlib import contextmanager

import pytest

from pvtg_bench.images import encode_image
from tests.loopback import serving
from tests.sources import blotches

RATE_LIMIT = ("Video unavailable", "This content isn't available, try again later.")


class Site:
    def __init__(self, video):
        self.video, self.asked = video, []
        self.refusals = {}
        """By video: YouTube's reason and subreason, or an HTTP status."""
        self.block = None
        """A refusal for every video, once `allowance` videos have been asked for."""
        self.allowance = 0
        self.durations = {}
        self.cut_short = set()

    def answer(self, method, path, body):
        _, kind, video = path.split("/")
        if kind == "cover":
            return 200, encode_image(blotches(0, (96, 54))), {}
        if kind == "media":
            sent = self.video[:1000] if video in self.cut_short else self.video
            return 200, sent, {"Content-Length": len(self.video)}
        self.asked.append(video)
        is_blocked = self.block and len(self.asked) > self.allowance
        refusal = self.block if is_blocked else self.refusals.get(video)
        if isinstance(refusal, int):
            return refusal, b"", {}
        answer = {"refusal": refusal, "duration": self.durations.get(video, 60)}
        return 200, json.dumps(answer).encode(), {}


@contextmanager
def stand_in_youtube(video):
    from yt_dlp.extractor.youtube import YoutubeIE

    site, real_extract = Site(video), YoutubeIE._real_extract

    def extract(self, url):
        video = self._match_id(url)
        answer = self._download_json(f"{address}/player/{video}", video)
        if answer["refusal"]:
            reason, *rest = ({"simpleText": text} for text in answer["refusal"])
            screen = {"reason": reason, "subreason": rest[0] if rest else None}
            status = {"status": "ERROR", "errorScreen": {"playerErrorMessageRenderer": screen}}
            self._initial_extract = lambda *_: (
                "",
                {},
                {},
                False,
                [{"playabilityStatus": status}],
                {},
            )
            return real_extract(self, url)
        return {
            "id": video,
            "title": f"标题 {video}",
            "tags": ["one", "two"],
            "duration": answer["duration"],
            "thumbnails": [{"url": f"{address}/cover/{video}", "ext": "jpg"}],
            "formats": [{"url": f"{address}/media/{video}", "ext": "mp4", "height": 360}],
        }

    with serving(site.answer) as address, pytest.MonkeyPatch.context() as patch:
        patch.setattr(YoutubeIE, "_real_extract", extract)
        yield site
