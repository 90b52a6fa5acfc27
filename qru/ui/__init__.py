"""The Gradio page: a thin layer over the pipeline and the analyses."""
