"""BLIP as a teacher: many questions about one photo in one pass.

All the questions are packed into one sequence under a block-diagonal mask, so that the photo's
keys and values are computed once. Answers come from a fixed list, by their first two tokens.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from qru.inputs.photos import square_pixels
from qru.networks.heads import Ranked
from qru.support.devices import best_device
from qru.support.hub import hub_file

NAME = "Salesforce/blip-vqa-base"
REVISION = "787b3d35d57e49572baabd22884b3d5a05acf072"
PATCH, DEPTH, HEAD_SIZE = 16, 12, 64
START, END = 30522, 102
MEAN = torch.tensor([0.48145466, 0.4578275, 0.40821073])
STD = torch.tensor([0.26862954, 0.26130258, 0.27577711])
KEPT, LEAST_CHANCE = 5, 0.03
SUREST = 0.9  # BLIP was trained with smoothed labels
Memory = list[tuple[Tensor, Tensor]]  # each layer's keys and values


class Blip:
    """The arithmetic of the published network, on its weights by name."""

    def __init__(self, weights: dict[str, Tensor], depth: int = DEPTH) -> None:
        self.weights, self.depth = weights, depth

    def see(self, pixels: Tensor) -> Tensor:  # (side, side, 3) bytes -> (patches + 1, C)
        name, grid = "vision_model.embeddings", len(pixels) // PATCH
        first, places = self.weights[f"{name}.position_embedding"][0].tensor_split([1])
        places = places.T.unflatten(1, (round(len(places) ** 0.5), -1))[None].float()
        places = F.interpolate(places, size=grid, mode="bicubic")[0].flatten(1).T.to(first)
        tiles = ((pixels / 255 - MEAN) / STD).view(grid, PATCH, grid, PATCH, 3)
        tiles = tiles.permute(0, 2, 4, 1, 3).reshape(grid**2, -1).to(first)
        x = self._dense(f"{name}.patch_embedding", tiles) + places
        x = torch.cat([self.weights[f"{name}.class_embedding"][0] + first, x])
        for layer in (f"vision_model.encoder.layers.{n}" for n in range(self.depth)):
            normed = self._norm(f"{layer}.layer_norm1", x, 1e-5)
            attended = _attend(*self._dense(f"{layer}.self_attn.qkv", normed).chunk(3, 1))
            x = x + self._dense(f"{layer}.self_attn.projection", attended)
            wide = self._dense(f"{layer}.mlp.fc1", self._norm(f"{layer}.layer_norm2", x, 1e-5))
            x = x + self._dense(f"{layer}.mlp.fc2", F.gelu(wide))
        return self._norm("vision_model.post_layernorm", x, 1e-5)

    def read(self, photo: Tensor, questions: Sequence[Sequence[int]]) -> tuple[Memory, Tensor]:
        """What the decoder consults, and the question that each of its tokens belongs to."""
        tokens, places, owner = _packed(questions, photo.device)
        memory = self._memory("text_encoder", photo)
        states = self._text("text_encoder", tokens, places, owner[:, None] == owner, memory, None)
        return self._memory("text_decoder.bert", states), owner

    def next_token(
        self, memory: Memory, owner: Tensor, questions: Sequence[int], written: Sequence[list[int]]
    ) -> Tensor:
        """Probabilities (answers, tokens) of what follows each answer that has been begun."""
        tokens, places, answer = _packed([[START, *begun] for begun in written], owner.device)
        earlier = (answer[:, None] == answer) & (places[:, None] >= places)
        about = torch.tensor(questions).to(owner)[answer, None] == owner
        states = self._text("text_decoder.bert", tokens, places, earlier, memory, about)
        last, head = states[answer.bincount().cumsum(0) - 1], "text_decoder.cls.predictions"
        last = F.gelu(self._dense(f"{head}.transform.dense", last))
        last = self._norm(f"{head}.transform.LayerNorm", last)
        logits = F.linear(
            last, self.weights[f"{head}.decoder.weight"], self.weights[f"{head}.bias"]
        )
        return logits.float().softmax(1).cpu()

    def _memory(self, stack: str, x: Tensor) -> Memory:
        names = (f"{stack}.encoder.layer.{n}.crossattention.self" for n in range(self.depth))
        return [(self._dense(f"{n}.key", x), self._dense(f"{n}.value", x)) for n in names]

    def _text(
        self,
        stack: str,
        tokens: Tensor,
        places: Tensor,
        mask: Tensor,
        memory: Memory,
        about: Tensor | None,
    ) -> Tensor:
        x = self.weights[f"{stack}.embeddings.word_embeddings.weight"][tokens]
        x = x + self.weights[f"{stack}.embeddings.position_embeddings.weight"][places]
        x = self._norm(f"{stack}.embeddings.LayerNorm", x)
        for n, (keys, values) in enumerate(memory):
            layer = f"{stack}.encoder.layer.{n}"
            q, k, v = (
                self._dense(f"{layer}.attention.self.{p}", x) for p in ("query", "key", "value")
            )
            x = self._join(f"{layer}.attention.output", _attend(q, k, v, mask), x)
            q = self._dense(f"{layer}.crossattention.self.query", x)
            x = self._join(f"{layer}.crossattention.output", _attend(q, keys, values, about), x)
            x = self._join(
                f"{layer}.output", F.gelu(self._dense(f"{layer}.intermediate.dense", x)), x
            )
        return x

    def _join(self, name: str, update: Tensor, x: Tensor) -> Tensor:
        return self._norm(f"{name}.LayerNorm", x + self._dense(f"{name}.dense", update))

    def _dense(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"].flatten(1), self.weights[f"{name}.bias"])

    def _norm(self, name: str, x: Tensor, epsilon: float = 1e-12) -> Tensor:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(x, gain.shape, gain, bias, epsilon)


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """In bfloat16 on a CPU this takes half the time of torch's fused attention."""
    q, k, v = (x.unflatten(1, (-1, HEAD_SIZE)).transpose(0, 1) for x in (q / HEAD_SIZE**0.5, k, v))
    scores = q @ k.mT
    if mask is not None:
        scores += torch.where(mask, 0, -torch.inf).to(scores)
    return (scores.softmax(-1) @ v).transpose(0, 1).flatten(1)


def _packed(sequences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, ...]:
    """Each token, its place in its sequence, and that sequence's number."""
    rows = [(token, at, n) for n, tokens in enumerate(sequences) for at, token in enumerate(tokens)]
    return torch.tensor(rows, device=device).unbind(1)


class Teacher:
    def __init__(self, answers: Sequence[str], side: int, bfloat16: bool) -> None:
        """Of `answers` that share two tokens, only the first can be given."""
        self.side = side
        kind = torch.bfloat16 if bfloat16 else torch.float32
        weights = load_file(hub_file(NAME, "model.safetensors", REVISION))
        self.blip = Blip({name: w.to(best_device(), kind) for name, w in weights.items()})
        self.tokenizer = Tokenizer.from_file(str(hub_file(NAME, "tokenizer.json", REVISION)))
        self._answers: dict[int, dict[int, str]] = defaultdict(dict)
        for answer, tokens in zip(answers, self._tokens(answers), strict=True):
            if len(tokens) > 2:
                self._answers[tokens[1]].setdefault(tokens[2], answer)
        self._final = {tokens[1] for tokens in self._tokens(["yes", "no", *"0123456789"])}
        self._firsts = np.array(list(self._answers))

    @torch.inference_mode()
    def answer(self, image: Image.Image, questions: Sequence[str]) -> list[Ranked]:
        photo = self.blip.see(torch.from_numpy(square_pixels(image, self.side)))
        read = self.blip.read(photo, self._tokens(questions))
        count = len(questions)
        first = self.blip.next_token(*read, range(count), [[]] * count)[:, self._firsts]
        chances, columns = first.topk(min(KEPT, len(self._firsts)))
        begun = [
            (row, int(self._firsts[columns[row, rank]]), float(chances[row, rank]))
            for row, rank in (chances > LEAST_CHANCE).nonzero().tolist()
        ]
        # A likely beginning is followed for one more token; an unlikely one counts as a whole word.
        followed = [
            (row, token) for row, token, p in begun if p > 0.15 and token not in self._final
        ]
        second = {}
        if followed:
            rows, written = [row for row, _ in followed], [[token] for _, token in followed]
            second = dict(zip(followed, self.blip.next_token(*read, rows, written), strict=True))
        found: list[Ranked] = [[] for _ in questions]
        for row, token, chance in begun:
            for ending, answer in self._answers[token].items():
                share = float(ending == END)
                if (row, token) in second:
                    share = min(1, float(second[row, token][ending]) / SUREST)
                if chance * share >= LEAST_CHANCE:
                    found[row].append((answer, round(chance * share, 2)))
        return [sorted(ranked, key=lambda pair: -pair[1])[:KEPT] for ranked in found]

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoded.ids for encoded in self.tokenizer.encode_batch(list(texts))]
