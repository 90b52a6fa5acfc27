"""The peer as transformers runs it. `python -m benchmarks.blip IMAGE QUESTION` answers once."""

import sys
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import BlipForQuestionAnswering, BlipProcessor

NAME = "Salesforce/blip-vqa-base"


class Remembered(torch.nn.Module):
    """Stands in for the image encoder when a question is about the same photo."""

    def __init__(self, output: Any) -> None:
        super().__init__()
        self.output = output

    def forward(self, *_: Any, **__: Any) -> Any:
        return self.output


class Blip:
    def __init__(self, offline: bool = False) -> None:
        self.processor = BlipProcessor.from_pretrained(NAME, local_files_only=offline)
        self.model = BlipForQuestionAnswering.from_pretrained(NAME, local_files_only=offline).eval()
        self.encoder = self.model.vision_model
        self.encoder.register_forward_hook(self._remember)

    def ask(self, photo: Path, question: str) -> str:
        self.model.vision_model = self.encoder
        return self._generate(self.processor(Image.open(photo), question, return_tensors="pt"))

    def follow_up(self, question: str) -> str:
        self.model.vision_model = self.last_photo
        return self._generate(
            {**self.processor(text=question, return_tensors="pt"), "pixel_values": None}
        )

    def _remember(self, _: Any, __: Any, output: Any) -> None:
        self.last_photo = Remembered(output)

    @torch.inference_mode()
    def _generate(self, inputs: Any) -> str:
        tokens = self.model.generate(**inputs, max_new_tokens=10)
        return self.processor.decode(tokens[0], skip_special_tokens=True)


if __name__ == "__main__":
    print(Blip(offline=True).ask(Path(sys.argv[1]), sys.argv[2]))
