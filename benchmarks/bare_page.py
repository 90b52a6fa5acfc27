"""The least that a Gradio page can take: a question in, two ready-made images out."""

import itertools
import sys

import gradio as gr

if __name__ == "__main__":
    photos = itertools.cycle(sys.argv[1:])
    with gr.Blocks() as page:
        question = gr.Textbox(label="Question", max_lines=1, elem_id="question")
        with gr.Row(elem_id="result"):
            masks = [gr.Image(height=230, elem_classes="mask") for _ in range(2)]
        question.submit(lambda _: [next(photos)] * 2, question, masks, show_progress="hidden")
    page.launch(theme=gr.themes.Default(font=["sans-serif"], font_mono=["monospace"]))
