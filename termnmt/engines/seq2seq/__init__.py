"""The engine for encoder-decoder models, whether trained here or pretrained."""
