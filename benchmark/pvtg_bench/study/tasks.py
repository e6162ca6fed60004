"""Dealing module B's tasks to the participants who have not begun it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pvtg_bench.datasets.lookup import DatasetLike
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import PathLike, digest, exclusive
from pvtg_bench.progress import log, progress
from pvtg_bench.study.candidates import Candidates, Pair, open_candidates
from pvtg_bench.study.export import history_of, recommended_to
from pvtg_bench.study.media import add_videos, remove_unused_media
from pvtg_bench.study.store import Study
from pvtg_bench.study.wording import counted

Hands = dict[str, list[Pair]]
_NOT_BEGUN = """SELECT id FROM participants WHERE id NOT IN
    (SELECT participant FROM modules WHERE module = 'b' AND begun_at IS NOT NULL) ORDER BY id"""


def deal(study: Study, submissions: Sequence[PathLike], data: DatasetLike | None = None) -> int:
    """Give tasks to all whom the submissions cover, and return how many they are.

    Whoever has begun module B, or is not covered, keeps the tasks that they have.
    """
    with exclusive(study.folder), open_candidates(submissions, data) as candidates:
        return deal_candidates(study, candidates)


def deal_candidates(study: Study, candidates: Candidates) -> int:
    waiting = study.column(_NOT_BEGUN)
    _check_same_methods(study, candidates, waiting)
    if not waiting:
        raise BenchError("Everyone has begun module B, so their tasks can no longer change.")
    hands = (_own_queries if study.design.module_a else _others_queries)(study, candidates, waiting)
    if not any(hands.values()):
        raise BenchError(
            "The submissions have the same image for every query, which leaves nothing to choose. "
            "Name one that differs."
        )
    videos = sorted({video for hand in hands.values() for _, video in hand})
    add_videos(study, [candidates.videos[video] for video in videos])
    with study.transaction():
        waiting = study.column(_NOT_BEGUN)  # The server may be running.
        dealt = [participant for participant in waiting if hands.get(participant)]
        _check_same_methods(study, candidates, dealt)
        for participant in dealt:
            _store_hand(study, candidates, participant, hands[participant])
    _report_left_out(study, set(waiting) - set(dealt))
    _report_shrinking(study, candidates, [hand for hand in hands.values() if hand])
    remove_unused_media(study)
    return len(dealt)


def _own_queries(study: Study, candidates: Candidates, waiting: list[str]) -> Hands:
    """After module A, a participant's queries are the videos that were recommended to them."""
    views = candidates.dataset.views.select("user_id", "role", "video_id")
    found = defaultdict(set)
    for user, role, video in views.iter_rows():
        found[user].add((role, video))
    hands = {}
    for participant in progress([name for name in waiting if name in found], "Dealing tasks"):
        queries = [(participant, video) for video in recommended_to(study, participant)]
        expected = {("history", video) for video in history_of(study, participant)}
        if found[participant] != expected | {("new", video) for _, video in queries}:
            raise BenchError(
                f"{candidates.dataset.card.label} has other videos for {participant} than this "
                "study has. Run the methods on what `pvtg-bench study export` writes, unchanged."
            )
        hands[participant] = [q for q in queries if len(candidates.images(q, study.media)) > 1]
    if not hands:
        raise BenchError(
            f"No user of {candidates.dataset.card.label} is a participant who waits for tasks. "
            "Run the methods on what `pvtg-bench study export` writes."
        )
    return hands


def _others_queries(study: Study, candidates: Candidates, waiting: list[str]) -> Hands:
    """Nobody gets a video twice. Videos, and each video's queries, are used equally often."""
    made_for, expected = candidates.dataset.card, study.design.dataset
    if made_for.generation_fingerprint != expected.generation_fingerprint:
        raise BenchError(
            f"The submissions were made for {made_for.label}, and the study for other data: "
            f"{expected.label}, fingerprint {expected.fingerprint}. Create another study."
        )
    queries = defaultdict(list)
    for query in _shuffled(study, candidates.offers):
        queries[query[1]].append(query)
    uses: Counter[str] = Counter()
    hands: Hands = {}
    for participant in progress(waiting, "Dealing tasks"):
        hand = hands[participant] = []
        for video in sorted(_shuffled(study, queries, participant), key=uses.__getitem__):
            queue = queries[video]
            while queue and len(candidates.images(queue[-1], study.media)) < 2:
                queue.pop()
            if queue:
                hand.append(queue.pop())
                queue.insert(0, hand[-1])
                uses[video] += 1
            if len(hand) == study.settings.tasks:
                break
    return hands


def _store_hand(study: Study, candidates: Candidates, participant: str, hand: list[Pair]) -> None:
    study.change("DELETE FROM tasks WHERE participant = ?", participant)
    # An earlier row stays: they may be reading the instructions, whose clock it holds.
    study.change("INSERT OR IGNORE INTO modules (participant, module) VALUES (?, 'b')", participant)
    for number, query in enumerate(_shuffled(study, hand, participant), 1):
        task = {"participant": participant, "task": number}
        video = study.value("SELECT number FROM videos WHERE video_id = ?", query[1])
        study.insert("tasks", **task, video=video, user_id=query[0])
        images = candidates.images(query, study.media)
        for position, image in enumerate(_shuffled(study, images, participant, number), 1):
            size = (study.media / image).stat().st_size
            study.insert("images", **task, position=position, image=image, bytes=size)
            for candidate in images[image]:
                study.insert("candidates", **task, position=position, **vars(candidate))


def _shuffled[Item](study: Study, items: Iterable[Item], *salt: object) -> list[Item]:
    """A seeded order that does not depend on the order given, such as that of the submissions."""
    return sorted(items, key=lambda item: digest(study.settings.seed, *salt, item))


def _check_same_methods(study: Study, candidates: Candidates, dealt: list[str]) -> None:
    """All but the `dealt` keep their tasks, and every answer must fit one table."""
    replaced = set(dealt)
    rows = study.rows("SELECT DISTINCT participant, method FROM candidates")
    kept = [(participant, method) for participant, method in rows if participant not in replaced]
    methods = {method for _, method in kept}
    if methods and methods != set(candidates.methods):
        raise BenchError(
            f"The tasks of {_named({participant for participant, _ in kept})} stay as they are, "
            f"and compare {', '.join(map(quoted, sorted(methods)))}. Name submissions of exactly "
            "these methods, so that all answers fit one table."
        )


def _report_left_out(study: Study, left_out: set[str]) -> None:
    if keeping := left_out & set(study.column("SELECT participant FROM tasks")):
        log.info(
            f"The submissions have nothing for {_named(keeping)}, whose tasks stay as they are."
        )
    finished = "SELECT participant FROM modules WHERE module = 'a' AND finished_at IS NOT NULL"
    if idle := (left_out - keeping) & set(study.column(finished)):
        log.warning(
            f"The submissions offer no choice for {_named(idle)}, who will go on waiting. "
            "Export again, run methods whose images differ, and deal again."
        )


def _report_shrinking(study: Study, candidates: Candidates, hands: list[list[Pair]]) -> None:
    settings = study.settings
    if same := candidates.without_a_choice:
        log.info(f"Left out: {counted(same, 'query', 'queries')} where all images look the same.")
    for method, count in sorted(candidates.cropped.items()):
        log.info(f"Cropped to the video's shape: {counted(count, 'image')} of {quoted(method)}.")
    fewest, most = min(map(len, hands)), max(map(len, hands))
    if fewest < settings.tasks:
        tasks = f"{fewest} to {most} tasks" if fewest < most else counted(most, "task")
        log.info(f"Participants get {tasks}, not {settings.tasks}: the videos allow no more.")
    sizes = [len(candidates.images(query, study.media)) for hand in hands for query in hand]
    if few := sum(size < settings.ranks for size in sizes):
        log.info(
            f"There are fewer than {settings.ranks} distinct images in {few:,} of "
            f"{counted(len(sizes), 'task')}: there, all are ranked."
        )


def _named(participants: set[str]) -> str:
    first = ", ".join(sorted(participants)[:5])
    return f"{first} and {len(participants) - 5:,} more" if len(participants) > 5 else first
