"""Installs each peer once, into an environment of its own that borrows termnmt's torch."""

import subprocess
import sysconfig
import venv
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple


class Requirements(NamedTuple):
    resolved: str
    bare: str = ""  # installed without dependencies, of which `resolved` has those that are needed


REQUIREMENTS = {
    "joeynmt": Requirements(
        "importlib_metadata==8.5.0 matplotlib==3.11.2 plotly==7.3.0 pyyaml==6.0.5 sacrebleu==2.6.0 "
        "subword-nmt==0.3.8 tensorboard==2.22.0",
        bare="joeynmt==2.3.0",
    ),
    "eole": Requirements(
        "aiohttp==3.14.5 configargparse==1.10.2 ctranslate2==4.9.5 fastapi==0.170.9 huggingface_hub==2.9.0 "
        "pillow==13.0.0 pydantic==2.14.4 pyonmttok==1.38.1 pyyaml==6.0.5 rapidfuzz==4.0.1 requests==2.34.2 "
        "rich==15.0.0 sacrebleu==2.6.0 six==1.17.0 subword-nmt==0.3.8 tensorboard==2.22.0 tokenizers==0.23.3 "
        "torch-optimi==0.3.3 uvicorn==0.58.0",
        bare="eole==0.6.4",
    ),
    "engines": Requirements("ctranslate2==4.9.5 transformers==5.27.1"),
}


def peer_python(work: Path, name: str) -> Path:
    """The interpreter of the peer `name`. Its own packages come first, then those of this environment."""
    folder, requirements = work.resolve() / "environments" / name, REQUIREMENTS[name]
    python, record = folder / "bin" / "python", folder / "installed.txt"
    ours = sysconfig.get_path("purelib")
    wanted = f"{requirements}\n{ours}\n"
    if record.exists() and record.read_text() == wanted:
        return python
    venv.create(folder, clear=True, symlinks=True, with_pip=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "borrowed.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
    install = [python, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
    # Naming our torch makes pip fail rather than fetch another.
    subprocess.run([*install, f"torch=={version('torch')}", *requirements.resolved.split()], check=True)
    if requirements.bare:
        subprocess.run([*install, "--no-deps", *requirements.bare.split()], check=True)
    record.write_text(wanted)
    return python
