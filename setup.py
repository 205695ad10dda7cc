from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="symneural",
    description="Text classifiers that explain themselves, native to Hugging Face Transformers",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=[*find_packages(include=["modeling_symneural*", "symneural*"]), "symneural.hub_configs"],
    package_dir={"symneural.hub_configs": "hub_configs"},
    package_data={
        "modeling_symneural": ["py.typed"],
        "symneural": ["py.typed"],
        "symneural.comparing": ["*.html"],
        "symneural.data": ["*.csv", "phrases/*"],
        "symneural.rendering": ["page/*"],
        "symneural.serving": ["*.html", "*.css", "*.js"],
        "symneural.hub_configs": ["*/config.json"],
    },
    include_package_data=False,
    entry_points={"console_scripts": ["symneural = symneural.cli:main"]},
    install_requires=[
        "transformers>=5.0,<6",
        "torch>=2.9,<3",
        "accelerate>=1.12,<2",
        "chardet>=7.8",
        "datasets>=4.0,<6",
        "emoji>=2.14,<3",
        "evaluate>=0.4.6,<1",
        "filelock>=4.7",
        "huggingface-hub>=1.3,<3",
        "jinja2>=3.1",
        "numpy>=2",
        "openpyxl>=3.1",
        "protobuf>=5",
        "pyarrow>=21",
        "python-dateutil>=2.9",
        "regex>=2025.10.22",
        "rich>=14",
        "safetensors>=0.6",
        "scikit-learn>=1.6",
        "scipy>=1.11",
        "sentencepiece>=0.2",  # with protobuf, Transformers reads DeBERTa-v3's tokenizer by it
        "tokenizers>=0.22.1,<1",
        "tqdm>=4.66",
    ],
    extras_require={
        "onnx": ["onnx>=1.24", "onnxruntime>=1.32"],
        "serve": ["fastapi>=0.168", "pydantic>=2.14", "starlette>=1.11", "uvicorn>=0.58"],
    },
)
