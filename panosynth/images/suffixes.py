"""The formats that users' own files may have."""

COLOUR_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")
DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".exr", ".npy", ".pfm")
