"""The multi-modal thumbnail selector: frames, title, description and sound choose one frame."""
