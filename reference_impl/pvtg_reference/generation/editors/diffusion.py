"""Diffusion editors in diffusers: the paper's Qwen-Image-Edit-2511, and two faster ones."""

import math
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, ClassVar

from PIL import Image

from pvtg_bench import BenchError
from pvtg_bench.files import digest
from pvtg_bench.models import Weights, load_once, torch_device
from pvtg_reference.generation.calls import CallFailed
from pvtg_reference.generation.editors.editor import Cleaning, Editor, Job, Lettering, Task
from pvtg_reference.generation.large_models import check_room, loading
from pvtg_reference.generation.pictures import opened

if TYPE_CHECKING:
    import torch

# A pipeline's parts are in subfolders. The top level may hold a second copy, for other programs.
QWEN_EDIT, KLEIN = (
    Weights(name, file="transformer/*.safetensors", patterns=("model_index.json", "*/*"))
    for name in ("Qwen/Qwen-Image-Edit-2511", "black-forest-labs/FLUX.2-klein-4B")
)
LIGHTNING = Weights(
    "lightx2v/Qwen-Image-Edit-2511-Lightning",
    file="Qwen-Image-Edit-2511-Lightning-4steps-V1.0-bf16.safetensors",
    patterns=(),
)
AREA = 1024 * 1024
Size = tuple[int, int]

CLEAN = (
    "Remove all subtitles, captions, logos and watermarks that are laid over Picture 1, and "
    "restore what they cover. Change nothing else."
)
EDIT = "Turn Picture 1 into a video thumbnail. Keep its subject's identity, and add no text. {}"
LETTER = (
    'Write the caption "{}" on Picture 1, spelled exactly so, in large bold letters, where it '
    "covers no face. Change nothing else."
)
# A caption must neither close its quotes nor spell a chat token, and an escape would be drawn.
_LOOK_ALIKES = str.maketrans('"<>', "”＜＞")


class DiffusionEditor(Editor):
    options: ClassVar[dict[str, Any]]

    @staticmethod
    def build(dtype: torch.dtype) -> Any:
        raise NotImplementedError

    @staticmethod
    def fitted(image: Image.Image) -> tuple[Image.Image, Size]:
        """What to give the pipeline, and the size at which it will encode that."""
        raise NotImplementedError

    @cached_property
    def identity(self) -> str:
        files = [weights.identity for weights in self.weights]
        precision = _precision(torch_device(self.device))
        libraries = [version(library) for library in ("diffusers", "transformers")]
        return digest(files, libraries, self.options, AREA, precision, CLEAN, EDIT, LETTER)

    def check_ready(self) -> None:
        if self.device is None and torch_device(None).type != "cuda":
            raise BenchError(
                f"{self.name} needs a large GPU, and there is none here. Use the method "
                "`pvtg-small`, which runs on a CPU, or insist with --device."
            )
        import accelerate  # noqa: F401
        import diffusers  # noqa: F401
        import peft  # noqa: F401

        check_room(self.weights, torch_device(self.device))

    def render(self, job: Job) -> Image.Image:
        import torch

        images = [opened(picture) for picture in job.images]
        given, sizes = zip(*map(self.fitted, images), strict=True)
        # An output of any other size would not line up with the base frame. Left to itself,
        # Qwen's pipeline takes that of the last image, a supporting frame.
        width, height = sizes[0]
        pipeline = load_once(self._load, self.weights[0], self.device)
        try:
            edited: Image.Image = pipeline(
                image=list(given),
                prompt=_prompt(job.task),
                width=width,
                height=height,
                generator=torch.Generator().manual_seed(job.seed),
                **self.options,
            ).images[0]
        except (torch.OutOfMemoryError, ValueError) as error:
            raise CallFailed(f"{self.name}: {str(error)[:160]}") from None
        # Rounding the sides stretched the frame a little.
        shape = width, max(1, round(width * images[0].height / images[0].width))
        return edited.resize(shape, Image.Resampling.LANCZOS)

    @classmethod
    def _load(cls, weights: Weights, device: torch.device) -> Any:
        with loading(weights, device) as fits:
            pipeline = cls.build(_precision(device))
            pipeline.set_progress_bar_config(disable=True)
            if fits:
                return pipeline.to(device)
        pipeline.enable_model_cpu_offload(device=device)
        return pipeline


class QwenEditor(DiffusionEditor):
    name = QWEN_EDIT.repository
    weights: tuple[Weights, ...] = (QWEN_EDIT,)
    # Without a negative prompt, even a blank one, the pipeline drops guidance.
    options = {"num_inference_steps": 40, "true_cfg_scale": 4.0, "negative_prompt": " "}

    @staticmethod
    def build(dtype: torch.dtype) -> Any:
        from diffusers import QwenImageEditPlusPipeline

        pipeline = QwenImageEditPlusPipeline.from_pretrained(QWEN_EDIT.folder(), dtype=dtype)
        pipeline.text_encoder.register_forward_pre_hook(_mark_image_tokens, with_kwargs=True)
        return pipeline

    @staticmethod
    def fitted(image: Image.Image) -> tuple[Image.Image, Size]:
        from diffusers.pipelines.qwenimage.pipeline_qwenimage_edit_plus import calculate_dimensions

        # The pipeline always resizes. From sides that were already rounded, it can reach others.
        return image, calculate_dimensions(AREA, image.width / image.height)


class LightningEditor(QwenEditor):
    name = f"{QWEN_EDIT.repository} with {LIGHTNING.repository}"
    weights = (QWEN_EDIT, LIGHTNING)
    options = {"num_inference_steps": 4, "true_cfg_scale": 1.0}

    @staticmethod
    def build(dtype: torch.dtype) -> Any:
        from diffusers import FlowMatchEulerDiscreteScheduler

        pipeline = QwenEditor.build(dtype)
        pipeline.load_lora_weights(str(LIGHTNING.folder()), weight_name=LIGHTNING.file)
        # The schedule that it was distilled on: a shift of 3 at every image size.
        pipeline.scheduler = FlowMatchEulerDiscreteScheduler(
            use_dynamic_shifting=True,
            base_shift=math.log(3),
            max_shift=math.log(3),
            max_image_seq_len=8192,
        )
        return pipeline


class KleinEditor(DiffusionEditor):
    name = KLEIN.repository
    weights = (KLEIN,)
    options = {"num_inference_steps": 4, "guidance_scale": 1.0}

    @staticmethod
    def build(dtype: torch.dtype) -> Any:
        from diffusers import Flux2KleinPipeline

        return Flux2KleinPipeline.from_pretrained(KLEIN.folder(), dtype=dtype)

    @staticmethod
    def fitted(image: Image.Image) -> tuple[Image.Image, Size]:
        # The pipeline shrinks what is over AREA, and then crops each side to a multiple of 16.
        scale = math.sqrt(AREA / (image.width * image.height))
        width, height = (16 * max(1, int(side * scale / 16)) for side in image.size)
        return image.resize((width, height), Image.Resampling.LANCZOS), (width, height)


def _mark_image_tokens(encoder: Any, args: Any, kwargs: dict[str, Any]) -> None:
    """diffusers leaves this field out, and the encoder then takes images for a line of text."""
    if kwargs.get("mm_token_type_ids") is None:
        kwargs["mm_token_type_ids"] = (kwargs["input_ids"] == encoder.config.image_token_id).int()


def _prompt(task: Task) -> str:
    if isinstance(task, Cleaning):
        return CLEAN
    if isinstance(task, Lettering):
        return LETTER.format(" ".join(task.caption.translate(_LOOK_ALIKES).split()))
    return EDIT.format(task.instruction)


def _precision(device: torch.device) -> torch.dtype:
    import torch

    return torch.float32 if device.type == "cpu" else torch.bfloat16
