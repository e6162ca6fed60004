"""The same plan and verdict from a model too small to write either.

It is asked short questions about one image at a time, and rules turn its answers into the
blocks. A question about a frame is shared by every plan that has the frame.
"""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from pvtg_bench.images import Picture
from pvtg_reference.generation import plan as blocks
from pvtg_reference.generation.directors.director import RATINGS, Check, Director, Verdict
from pvtg_reference.generation.editors.photographic import RAYS, SPARKLES
from pvtg_reference.generation.language import as_data
from pvtg_reference.generation.phases import together
from pvtg_reference.generation.plan import Colour, Edit, Plan

# A grade near the background's own colour hides the errors of the subject mask.
_GRADES: dict[str, Colour] = {
    **dict.fromkeys(("Orange", "Yellow", "Brown"), "gold"),
    **dict.fromkeys(("Blue", "Gray", "White"), "blue"),
    **dict.fromkeys(("Purple", "Black"), "purple"),
    **{"Red": "red", "Pink": "pink", "Green": "green"},
}
_Seen: Any = Literal[tuple(_GRADES)]
_Noun = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z -]{1,38}\.$")]


class InterviewedDirector(Director):
    async def has_overlay(self, frame: Picture) -> bool:
        return await self._yes("Are there words, subtitles or a logo on this image?", frame)

    async def cleanest(self, frame: Picture, variants: Sequence[Picture]) -> Picture:
        """The variants are crops. One is taken only if it loses the text and keeps the subject."""
        for variant in variants:
            if not await self.has_overlay(variant) and (await self._keeps(frame, variant)).passed:
                return variant
        return frame

    async def plan(self, frames: Sequence[Picture], title: str, tags: str) -> Plan:
        subjects = await together(map(self.subject, frames))
        topic = as_data(title or tags, limit=80)
        on_topic = await together(self._shows(topic, f) for f in frames if title or tags)
        question = "What is the main color of the background? Answer briefly."
        colour = _GRADES[await self.ask(question, _Seen, frames[0])]

        usable = [n for n in range(1, len(frames)) if _adds_something(frames[n], frames[0])]
        usable.sort(key=lambda n: (subjects[n] == subjects[0], not (on_topic and on_topic[n])))
        fusion = tuple(
            blocks.Fusion(n + 1, f"the {subjects[n]}", "in a corner") for n in usable[:1]
        )
        alike = len(set(subjects)) == 1
        subject = f"the {subjects[0]}"
        return Plan(
            anchor_summary=subjects[0],
            semantic_similarity_assessment="high" if not usable else "medium" if alike else "low",
            top1_topic_coverage="partial" if not on_topic else "strong" if on_topic[0] else "weak",
            fusion_decision=(
                blocks.FusionDecision("selective", "Another frame differs.", "A second moment.")
                if fusion
                else blocks.FusionDecision("none", "No other frame adds anything.", "No clutter.")
            ),
            editor_input_plan=blocks.EditorInputs(1, tuple(f.frame for f in fusion)),
            subject_emphasis_edits=(
                blocks.Emphasis("brighten", f"Expose for {subject}."),
                blocks.Emphasis("sharpen", f"Sharpen {subject}."),
            ),
            background_control_edits=(
                blocks.Background("blur", "none", "Blur the background."),
                blocks.Background("dim", "none", "Dim the edges."),
                blocks.Background("restyle", colour, f"Grade the background {colour}."),
            ),
            composition_edits=(
                blocks.Composition("enlarge", f"Close in on {subject}."),
                blocks.Composition("shift", "Open space on one side."),
            ),
            supporting_fusion_edits=fusion,
            topic_visualization_edits=(
                blocks.Topic(1, RAYS, "behind the subject", "imagined"),
                blocks.Topic(2, SPARKLES, "in the background", "imagined"),
            ),
            caption=title if len(title) <= 80 else title[:77] + "...",
        )

    async def judge(self, source: Picture, edited: Picture, edit: Edit) -> Verdict:
        questions = [question for operation in edit.operations if (question := _test(operation))]
        checks = await together(self._check(question, edited) for question in questions[:4])
        coherence = await self._check("Is this image corrupted?", edited, wanted=False)
        faults = sum(not check.passed for check in (*checks, coherence))
        rating = RATINGS[max(0, len(RATINGS) - 1 - faults)]
        return Verdict(tuple(checks), coherence, await self._keeps(source, edited), rating)

    async def subject(self, frame: Picture) -> str:
        answer = await self.ask(
            "What is the main subject of this picture? Answer briefly.", _Noun, frame
        )
        # It sometimes answers with the start of a sentence.
        noun = re.sub(r"^(.*main subject.* is )?((an?|the) )?| is .*", "", answer.lower())
        return noun.strip(" .") or "subject"

    async def _keeps(self, source: Picture, edited: Picture) -> Check:
        """A subject is lost only if the model could see it before."""
        question = f"Is there a {await self.subject(source)} in this image?"
        if await self._yes(question, edited):
            return Check(question, "Yes", passed=True)
        if await self._yes(question, source):
            return Check(question, "No, but yes in the source", passed=False)
        return Check(question, "No, as in the source", passed=True)

    async def _shows(self, thing: str, image: Picture) -> bool:
        return (await self._check(f"Does this image show this: {thing}?", image)).passed

    async def _check(self, question: str, image: Picture, wanted: bool = True) -> Check:
        answer = await self._yes(f"{question} Answer yes or no.", image)
        return Check(question, "Yes" if answer else "No", answer == wanted)

    async def _yes(self, prompt: str, image: Picture) -> bool:
        return bool(await self.ask(prompt, Literal["Yes", "No"], image) == "Yes")


def _test(operation: blocks.Operation) -> str | None:
    """A question whose answer is yes once the operation is done, if the model can tell at all."""
    match operation:
        case blocks.Background(kind="blur"):
            return "Is the background blurry?"
        case blocks.Background(kind="restyle", colour=colour):
            return f"Is the background mostly {'orange' if colour == 'gold' else colour}?"
        case blocks.Fusion():
            return "Is there a small picture inside a circle in the corner?"
        case blocks.Topic(rank=1):
            return "Are there rays of light in the background?"
    return None


def _adds_something(frame: Picture, base: Picture) -> bool:
    """False for a fade, a plain card, or the base's own scene again."""
    ours, theirs = (np.asarray(p.canonical().resize((32, 18)), float) / 255 for p in (frame, base))
    dark, light = np.quantile(ours.mean(-1), (0.05, 0.95))
    return bool(light - dark > 0.12 and np.abs(ours - theirs).mean() > 0.05)
