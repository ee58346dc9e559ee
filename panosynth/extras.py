"""The packages that only an extra installs."""

EXTRAS = {
    **dict.fromkeys(("torch", "safetensors", "tensorboard"), "train"),
    **dict.fromkeys(("onnx", "onnxruntime", "onnxscript"), "onnx"),
}


def how_to_install(package: str) -> str:
    """pip adds an extra to the installed panosynth, be that a clone or a wheel."""
    return f'This needs {package}. Run: pip install "panosynth[{EXTRAS[package]}]"'
