"""The large models' real classes with tiny random weights, saved as the Hub lays them out."""

import diffusers
import torch
import transformers
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel

from pvtg_reference.generation.editors.diffusion import KLEIN, LIGHTNING, QWEN_EDIT
from pvtg_reference.generation.language.backends import QWEN

MARKS = ["im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]
TEMPLATE = (
    "{% for message in messages %}<|im_start|>user\n"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}{% if part.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}{% endfor %}"
    "{% endif %}<|im_end|>{% endfor %}<|im_start|>assistant\n"
    "{% if enable_thinking is not false %}<think>{% endif %}"
)
SMALL = {"num_attention_heads": 2, "num_key_value_heads": 2, "intermediate_size": 16}
VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}


def save_all(folder, tokenizer=None, image_area=96 * 96):
    tokenizer = tokenizer or byte_tokenizer()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        _language_model(folder / QWEN, tokenizer, image_area)
        _qwen_editor(tokenizer).save_pretrained(folder / QWEN_EDIT.repository)
        _klein(tokenizer).save_pretrained(folder / KLEIN.repository)
        layer = "transformer_blocks.0.attn.to_v"
        lora = {
            f"{layer}.lora_down.weight": torch.randn(2, 48),
            f"{layer}.lora_up.weight": torch.randn(48, 2),
            f"{layer}.alpha": torch.tensor(2.0),
        }
        (folder / LIGHTNING.repository).mkdir(parents=True)
        save_file(lora, folder / LIGHTNING.repository / LIGHTNING.file)


def byte_tokenizer():
    marks = [f"<|{name}|>" for name in MARKS]
    symbols = [*sorted(ByteLevel.alphabet()), "<|endoftext|>", *marks]
    tokenizer = transformers.Qwen2Tokenizer(vocab={s: i for i, s in enumerate(symbols)}, merges=[])
    tokenizer.add_special_tokens({"additional_special_tokens": marks})
    tokenizer.chat_template = TEMPLATE
    return tokenizer


def token_ids(tokenizer):
    ids = tokenizer.convert_tokens_to_ids([f"<|{name}|>" for name in MARKS[2:]])
    names = ("vision_start", "vision_end", "image", "video")
    return {f"{name}_token_id": number for name, number in zip(names, ids, strict=True)}


def _language_model(folder, tokenizer, image_area):
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [2, 1, 1]}
    text = SMALL | {
        "vocab_size": 288,  # Padded beyond the tokenizer, as the real one is.
        "hidden_size": 32,
        "head_dim": 32,
        "num_hidden_layers": 2,
        "layer_types": ["linear_attention", "full_attention"],
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 2,
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 8,
        "rope_parameters": rope | {"partial_rotary_factor": 0.25},
    }
    vision = VISION | {"out_hidden_size": 32, "num_position_embeddings": 16}
    config = transformers.Qwen3_5Config(
        text_config=text, vision_config=vision, **token_ids(tokenizer)
    )
    model = transformers.Qwen3_5ForConditionalGeneration(config)
    # Closing strings and lists early keeps a random model's replies short.
    closers = tokenizer.convert_tokens_to_ids(['"', "]"])
    model.generation_config.sequence_bias = [[[token], 9.0] for token in closers]
    model.save_pretrained(folder)
    size = {"shortest_edge": 32 * 32, "longest_edge": image_area}
    transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(patch_size=16, size=size),
        video_processor=transformers.Qwen3VLVideoProcessor(),
        tokenizer=tokenizer,
        chat_template=TEMPLATE,
    ).save_pretrained(folder)


def _qwen_editor(tokenizer):
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [1, 1, 2]}
    text = SMALL | {"vocab_size": len(tokenizer), "hidden_size": 16, "num_hidden_layers": 1}
    config = transformers.Qwen2_5_VLConfig(
        text_config=text | {"rope_parameters": rope, "bos_token_id": None, "eos_token_id": None},
        vision_config=VISION | {"out_hidden_size": 16},
        **token_ids(tokenizer),
    )
    return diffusers.QwenImageEditPlusPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        vae=diffusers.AutoencoderKLQwenImage(
            base_dim=8,
            z_dim=4,
            dim_mult=[1, 1, 1, 1],
            num_res_blocks=1,
            temperal_downsample=[False, True, True],
            latents_mean=[0.0] * 4,
            latents_std=[1.0] * 4,
        ),
        text_encoder=transformers.Qwen2_5_VLForConditionalGeneration(config),
        tokenizer=tokenizer,
        processor=transformers.Qwen2VLProcessor(
            image_processor=transformers.Qwen2VLImageProcessor(),
            video_processor=transformers.Qwen2VLVideoProcessor(),
            tokenizer=tokenizer,
        ),
        transformer=diffusers.QwenImageTransformer2DModel(
            in_channels=16,
            out_channels=4,
            num_layers=1,
            attention_head_dim=16,
            num_attention_heads=3,
            joint_attention_dim=16,
            axes_dims_rope=(8, 4, 4),
            zero_cond_t=True,
        ),
    )


def _klein(tokenizer):
    # The pipeline reads layers 9, 18 and 27.
    config = transformers.Qwen3Config(
        vocab_size=len(tokenizer), hidden_size=8, head_dim=4, num_hidden_layers=27, **SMALL
    )
    return diffusers.Flux2KleinPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        vae=diffusers.AutoencoderKLFlux2(
            block_out_channels=(4, 4, 4, 4),
            layers_per_block=1,
            latent_channels=2,
            norm_num_groups=1,
        ),
        text_encoder=transformers.Qwen3ForCausalLM(config),
        tokenizer=tokenizer,
        transformer=diffusers.Flux2Transformer2DModel(
            in_channels=8,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=2,
            joint_attention_dim=24,
            axes_dims_rope=(4, 4, 4, 4),
            guidance_embeds=False,
        ),
        is_distilled=True,
    )
